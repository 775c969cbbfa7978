import type { Draft } from '../../pool/draft.ts';
import { reject } from '../leases/lifecycle.ts';
import { whyGated } from './gates.ts';

/**
 * Rejects the queued slices that a drain asks to be rid of. False where the budget ran out first. Once they are gone
 * it is a plain drain, so that a slice whose start fails later still gets its other attempts.
 */
export function rejectDrained(draft: Draft, hasBudget: () => boolean): boolean {
  const { state } = draft;
  const rejecting = [...state.gates.values()].filter((gate) => gate.rejects);
  if (rejecting.length === 0) return true;
  for (const slice of [...state.slices.values()]) {
    const reason = slice.phase === 'Queued' && whyGated(state, slice.project, (gate) => gate.rejects);
    if (!reason) continue;
    if (!hasBudget()) return false;
    reject(draft, slice, reason);
  }
  for (const gate of rejecting)
    draft.put({ type: 'gate', project: gate.project, gate: { ...gate, rejects: undefined } });
  return true;
}
