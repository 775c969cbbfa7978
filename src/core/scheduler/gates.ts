import type { Gate } from '../../model/ledger.ts';
import type { Reason } from '../../model/problems.ts';
import { type PoolState, WHOLE_POOL } from '../pool/state.ts';

// What operators have done to a queue. A project is bound by its own gate, its ancestors' and the pool's.

/** The gates that bind a project, nearest first. */
export function gatesOver({ gates, projects }: PoolState, project: string): Gate[] {
  if (gates.size === 0) return [];
  // A set, since two changes can race into a loop of parents.
  const scopes = new Set([project]);
  for (const scope of scopes) scopes.add(projects.get(scope)?.parent ?? WHOLE_POOL);
  return [...scopes.add(WHOLE_POOL)].flatMap((scope) => gates.get(scope) ?? []);
}

function reasonOf({ state, project, by, reason }: Gate): Reason {
  const queue = project === undefined ? "the pool's queue" : `the queue of ${project}`;
  const deed = state === 'paused' ? 'paused' : 'is draining';
  return { code: `queue-${state}`, message: `${by} ${deed} ${queue}${reason ? `: ${reason}` : ''}` };
}

/** Why none of a project's slices may be granted. Those that a drain has yet to reject are held too. */
export function whyPaused(state: PoolState, project: string): Reason | undefined {
  const gate = gatesOver(state, project).find((each) => each.state === 'paused' || each.rejects);
  return gate && reasonOf(gate);
}

export const isPaused = (state: PoolState, project: string): boolean => whyPaused(state, project) !== undefined;
