import { once } from 'node:events';
import { get } from 'node:http';
import { connect } from 'node:net';
import type { Observation } from '../drivers/driver.ts';
import type { DriverName } from '../model/fields.ts';
import { type ProbeSpec, timingOf } from '../model/kinds/probe.ts';
import type { Published } from '../model/published.ts';
import { SECOND } from '../model/quantity.ts';
import { messageOf, own } from '../model/records.ts';
import type { Active } from './capacity.ts';
import { idOf } from './journal.ts';

export interface Target {
  host: string;
  port: number;
  path?: string;
}

/** Resolves if the target answers well in time. */
export type Knock = (target: Target, timeoutMs: number) => Promise<void>;

/** An observation with the probe's verdict. A `dead` run must be stopped, and counts as failed. */
export type Probed = Observation & { dead?: boolean };

/** Dependents wait for the first pass, so until then it tries often. */
const STARTING_EVERY_MS = SECOND / 10;

/** A virtual machine is on its tenant's network, where a runner has no business. */
const PROBED: readonly DriverName[] = ['process', 'container'];

export const knock: Knock = async ({ host, port, path }, timeoutMs) => {
  const signal = AbortSignal.timeout(timeoutMs);
  if (path === undefined) {
    const socket = connect({ host, port });
    return void (await once(socket, 'connect', { signal }).finally(() => socket.destroy()));
  }
  // A redirect is not followed: the instance must not steer the runner to another address.
  const request = get({ host, port, path, signal, agent: false });
  // An answer that switches protocols closes the request with neither a response nor an error.
  const [{ statusCode }] = await once(request, 'response', { signal });
  request.destroy();
  if (statusCode >= 400) throw new Error(`status ${statusCode}`);
};

/** Only where the driver says that it listens, never where the instance says. */
function targetOf({ port: name, http: path }: ProbeSpec, seen: Published): Target | undefined {
  const { address: host, port } = (name === undefined ? seen : own(seen.ports ?? {}, name)) ?? {};
  return host === undefined || port === undefined ? undefined : { host, port, path };
}

const causeOf = (error: NodeJS.ErrnoException): string =>
  error.name === 'AbortError' ? 'no answer in time' : (error.code ?? messageOf(error));

interface Tally {
  run: number;
  since: number;
  passed: boolean;
  /** In a row. */
  failures: number;
  cause?: string;
  /** Endless while a try is under way. */
  nextAt: number;
}

/** Probes instances in the background, so that one that hangs holds up nothing. */
export class Probes {
  readonly #tallies = new Map<string, Tally>();

  constructor(private readonly world: { now(): number; knock: Knock }) {}

  /** Adds what the tries so far have shown, and starts the next if it is due. */
  review(lease: Active, seen: Observation): Probed {
    const id = idOf(lease);
    const spec = lease.terms.launch?.probe;
    if (!spec || seen.state !== 'running' || !PROBED.includes(lease.terms.driver)) {
      this.#tallies.delete(id);
      return seen;
    }
    const now = this.world.now();
    const known = this.#tallies.get(id);
    const tally =
      known?.run === lease.run.number
        ? known
        : { run: lease.run.number, since: now, passed: lease.ready === true, failures: 0, nextAt: now };
    this.#tallies.set(id, tally);
    if (now >= tally.nextAt) void this.#try(tally, spec, targetOf(spec, seen));

    const { failures, startWithinMs } = timingOf(spec);
    const dead = tally.passed ? tally.failures >= failures : tally.failures > 0 && now >= tally.since + startWithinMs;
    if (dead) return { ...seen, ready: false, dead, warning: `its probe failed: ${tally.cause}` };
    return { ...seen, ready: tally.passed && lease.run.killAt === undefined };
  }

  async #try(tally: Tally, spec: ProbeSpec, target: Target | undefined): Promise<void> {
    const { everyMs } = timingOf(spec);
    const startedAt = this.world.now();
    tally.nextAt = Number.POSITIVE_INFINITY;
    try {
      if (!target) throw new Error(spec.port ? `it has no port named ${spec.port}` : 'it has no port');
      await this.world.knock(target, everyMs);
      Object.assign(tally, { passed: true, failures: 0 });
    } catch (error) {
      Object.assign(tally, { failures: tally.failures + 1, cause: causeOf(error as Error) });
    }
    tally.nextAt = startedAt + (tally.passed ? everyMs : STARTING_EVERY_MS);
  }
}
