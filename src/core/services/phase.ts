import type { ComponentStatus, Lifecycle } from '../../model/lifecycle.ts';
import type { Reason } from '../../model/problems.ts';
import { plural } from '../../model/records.ts';

export type Standing = Pick<Lifecycle, 'phase' | 'reason'>;
type Components = Record<string, ComponentStatus>;

export const isWell = ({ phase, waitingFor }: ComponentStatus): boolean =>
  phase === 'Done' || (phase === 'Ready' && !waitingFor);

function reasonOf([name, { phase, reason, waitingFor }]: [string, ComponentStatus]): Reason {
  if (waitingFor && !reason) return { code: 'waiting', message: `${name} waits for ${waitingFor.join(', ')}` };
  const message = `${name} is ${phase.toLowerCase()}`;
  return reason ? { code: reason.code, message: `${name}: ${reason.message}` } : { code: phase.toLowerCase(), message };
}

/** A service is as well as its worst component. Dependencies come first, so the first that is unwell is the cause. */
export function standingOf(components: Components, hasRun: boolean): Standing {
  const unwell = Object.entries(components).filter(([, component]) => !isWell(component));
  const failed = unwell.find(([, { phase }]) => phase === 'Failed');
  const cause = failed ?? unwell[0];
  if (!cause) return { phase: 'Running', reason: { code: 'running', message: 'all its components are ready' } };
  return { phase: failed || hasRun ? 'Degraded' : 'Starting', reason: reasonOf(cause) };
}

export function standingAtEnd(components: Components, why: Reason): Standing {
  const left = Object.keys(components).length;
  if (left === 0) return { phase: 'Ended', reason: why };
  return { phase: 'Ending', reason: { ...why, message: `${why.message}; ${plural(left, 'component')} to go` } };
}
