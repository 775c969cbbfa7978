import { publishedBy } from '../cloud-init.ts';
import type { Observation, Run } from '../driver.ts';
import type { Server } from './servers.ts';

/** The states in which its system runs. */
const SERVING = ['ACTIVE', 'MIGRATING', 'PASSWORD', 'VERIFY_RESIZE'];

export const hasBooted = (server: Server): boolean => Boolean(server['OS-SRV-USG:launched_at']);

/**
 * A server that has booted is running for as long as it exists: one that is shut off or in error has its room and its
 * disk, and its owner may bring it back.
 */
export function runningAs(server: Server, run: Run): Observation & { state: 'running' } {
  const all = Object.values(server.addresses ?? {}).flat();
  const ofType = (type: string): string | undefined =>
    all.filter((each) => each['OS-EXT-IPS:type'] === type).sort((a, b) => a.version - b.version)[0]?.addr;
  const privateAddress = ofType('fixed');
  const address = ofType('floating') ?? privateAddress;
  return {
    state: 'running',
    ...(address && publishedBy(run, address)),
    outputs: { serverId: server.id, ...(privateAddress && { privateAddress }) },
    ...(!SERVING.includes(server.status) && { ready: false, warning: `its server is ${server.status}` }),
  };
}
