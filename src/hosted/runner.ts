import { Client } from '../client/client.ts';
import { ApiError } from '../client/connection.ts';
import type { Transport } from '../client/transport.ts';
import type { Log } from '../control/ports.ts';
import type { Packer } from '../control/storage/packed.ts';
import { Ec2Driver, type Ec2Options } from '../drivers/ec2/driver.ts';
import { EC2_FUNCTION } from '../model/ec2.ts';
import { SECOND } from '../model/quantity.ts';
import { Runner, type RunnerOptions } from '../runner/runner.ts';
import { StoredJournal } from './journal.ts';

export interface HostedServices extends Packer, Pick<RunnerOptions, 'verifierFor'> {
  log: Log;
  /** Reaches `api` as the runner of a pool. */
  transportFor(pool: string): Transport;
  ec2: Pick<Ec2Options, 'stack' | 'client'>;
}

/** It is over before the next is due, with time to stop. */
const SHIFT_MS = (EC2_FUNCTION.everySeconds - 8) * SECOND;
/** Lambda has ended the invocation by then, whatever the clocks. */
const LOCKED_MS = (EC2_FUNCTION.timeoutSeconds + 10) * SECOND;
const CHECK_EVERY_MS = SECOND / 4;

/** The runner of a pool's ec2 hosts, in Lambda. Each invocation is a shift, which ends as soon as nothing is going on. */
export class HostedRunner {
  readonly #journal: StoredJournal;
  /** Kept from shift to shift, since each new start of a runner costs a ledger entry. */
  #runner: Runner | undefined;

  constructor(
    private readonly services: HostedServices,
    private readonly pool: string,
  ) {
    this.#journal = new StoredJournal(services, pool);
  }

  async shift(): Promise<void> {
    const { clock, log } = this.services;
    const began = clock.now();
    const journal = await this.#journal.take(began + LOCKED_MS);
    if (journal === 'held') return;
    try {
      if (journal === 'changed') this.#runner = undefined;
      this.#runner ??= await this.#open();
      await this.#serve(this.#runner, began + SHIFT_MS);
    } catch (error) {
      this.#runner = undefined;
      // A stack is deployed before its pools are applied.
      if (!(error instanceof ApiError && error.message.startsWith('unknown pool'))) throw error;
      log.warn('the ec2 function waits for its pool', { pool: this.pool, error });
    } finally {
      await this.#journal.release();
    }
  }

  async #serve(runner: Runner, until: number): Promise<void> {
    const { clock } = this.services;
    const over = new AbortController();
    const serving = runner.resume().finally(() => over.abort());
    const timing = async (): Promise<void> => {
      do await clock.sleep(CHECK_EVERY_MS, over.signal);
      while (!over.signal.aborted && clock.now() < until && !runner.isIdleFor(until - clock.now()));
      runner.stop();
    };
    await Promise.all([serving, timing()]);
  }

  async #open(): Promise<Runner> {
    const { pool } = this;
    const { clock, randomId, log, transportFor, verifierFor, ec2 } = this.services;
    const runner: Runner = await Runner.open({
      client: new Client({ transport: transportFor(pool), clock }),
      journal: this.#journal,
      drivers: { ec2: new Ec2Driver({ ...ec2, runner: () => runner.id, now: clock.now }) },
      pool,
      zone: '',
      machine: 'lambda',
      clock,
      randomId,
      verifierFor,
      say: (message) => log.info(message, { pool }),
      sweepAfterMs: 0,
    });
    return runner;
  }
}
