import type { Port } from 'dockerode';
import type { Published } from '../../model/published.ts';
import { mapValues } from '../../model/records.ts';
import type { Listener } from '../../model/way-in.ts';
import type { Run } from '../driver.ts';

/** No server listens up here unless it is told to, so nothing is published by accident. */
const FIRST_CHOSEN = 61_000;
/** A container has no capabilities, so it cannot listen below this. */
export const FIRST_UNPRIVILEGED = 1024;

export interface InnerPorts {
  /** The one that every instance gets, as PORT. */
  main: Required<Listener>;
  named: Record<string, Required<Listener>>;
}

export const hostAddressOf = (run: Run): string => run.address ?? '127.0.0.1';

/** Where a run listens inside its container. The engine chooses the host's ports. */
export function innerPortsOf({ launch }: Run): InnerPorts {
  const listeners = launch?.ports ?? {};
  const taken = new Set(Object.values(listeners).map(({ port }) => port));
  const choose = (port = FIRST_CHOSEN): number => {
    if (taken.has(port)) return choose(port + 1);
    taken.add(port);
    return port;
  };
  const main = { protocol: 'tcp' as const, port: choose() };
  // By name, since the order of a launch's fields need not survive the journal.
  const names = Object.keys(listeners).sort();
  const usable = (port = 0): number => (port >= FIRST_UNPRIVILEGED ? port : choose());
  const chosen = new Map(names.map((name) => [name, usable(listeners[name]?.port)]));
  return { main, named: mapValues(listeners, ({ protocol }, name) => ({ protocol, port: chosen.get(name) ?? 0 })) };
}

export function publishedPorts(run: Run, bound: readonly Port[] | null): Published {
  const address = hostAddressOf(run);
  const { main, named } = innerPortsOf(run);
  const outerOf = ({ protocol, port }: Listener): number | undefined =>
    bound?.find(({ Type, PrivatePort }) => Type === protocol && PrivatePort === port)?.PublicPort;
  const ports = Object.entries(named).flatMap(([name, listener]) => {
    const port = outerOf(listener);
    return port ? [[name, { protocol: listener.protocol, address, port }] as const] : [];
  });
  return { address, port: outerOf(main), ports: ports.length > 0 ? Object.fromEntries(ports) : undefined };
}
