import type { PoolKind } from '../src/core/scheduler/inputs.ts';
import type { Job } from '../src/core/simulation/trace.ts';
import { API_VERSION, type Document, type SpecOf } from '../src/model/documents.ts';
import type { Algorithm } from '../src/model/kinds/policy.ts';
import { DAY, MINUTE, SECOND } from '../src/model/quantity.ts';

// The experiment of the Synergy paper, with unequal user shares.

export const PROJECTS = {
  a: { shares: 70, users: { a1: 3, a2: 2, a3: 1 } },
  b: { shares: 30, users: { b1: 6, b2: 3, b3: 1 } },
};

/** Seven static projects hold 115 of the 144 cpus, which leaves a fifth in whole cpus. */
const QUOTAS = [17, 17, 17, 16, 16, 16, 16];
export const DYNAMIC_CPUS = 29;

/** Long enough for over 20,000 of these VMs to run. */
export const LENGTH_MS = 8 * DAY;
const LIFETIME_MS = 5 * MINUTE;
const FLAVORS = [1, 1, 1, 2, 2, 4, 8].map((cpu) => ({ cpu, memory: `${2 * cpu}Gi`, disk: `${10 * cpu}Gi` }));

/** At this rate each user asks for 47% of the dynamic part, and the largest share is 35%. */
const ASK_EVERY_MS = MINUTE;

const document = <K extends PoolKind>(kind: K, name: string, spec: SpecOf<K>): Document<K> =>
  ({ apiVersion: API_VERSION, kind, metadata: { name }, spec }) as Document<K>;

export function synergyPool(algorithm: Algorithm): Document<PoolKind>[] {
  const resources = { cpu: 24, memory: '48Gi', disk: '600Gi' };
  return [
    document('Topology', 'padua', { hosts: [1, 2, 3, 4, 5, 6].map((i) => ({ name: `h${i}`, resources })) }),
    document('Policy', 'padua', { algorithm }),
    ...QUOTAS.map((cpu, i) => document('Project', `vo${i}`, { mode: 'static', quota: { cpu } })),
    ...Object.entries(PROJECTS).map(([name, spec]) => document('Project', name, { ...spec, maxLifetime: '5m' })),
  ];
}

/** The seed draws each VM's flavor, and the second of the minute at which it is asked for. */
export function synergyJobs(seed: number, lengthMs = LENGTH_MS): Job[] {
  let state = seed;
  const below = (bound: number): number => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
  const jobs: Job[] = [];
  for (let at = 0; at < lengthMs; at += ASK_EVERY_MS) {
    for (const [project, { users }] of Object.entries(PROJECTS)) {
      for (const user of Object.keys(users)) {
        jobs.push({
          id: String(jobs.length + 1),
          project,
          user,
          submitAt: at + below(ASK_EVERY_MS / SECOND) * SECOND,
          durationMs: LIFETIME_MS,
          runtimeMs: LIFETIME_MS,
          count: 1,
          resources: FLAVORS[below(FLAVORS.length)] ?? {},
        });
      }
    }
  }
  return jobs;
}
