import { holdsCapacity, type InstanceRecord, type SliceRecord } from '../../../model/ledger.ts';
import type { Reason } from '../../../model/problems.ts';
import { plural } from '../../../model/records.ts';
import type { Draft } from '../../pool/draft.ts';
import { isVacating } from '../../pool/seats.ts';
import { isGranted } from '../../pool/slices.ts';
import { canDoWithout } from '../room/partial.ts';
import { drop, end, enter } from './lifecycle.ts';
import { hostsTriedBy } from './steering.ts';

const MOST_AVOIDED = 100;

/** Records a failure, and what the next try should do differently. */
function learn(draft: Draft, slice: SliceRecord, failed: readonly InstanceRecord[], cause: Reason): SliceRecord {
  const { lease } = slice;
  const failures = slice.failures + 1;
  // A lease shorter than its tickets' journey is no fault of the host's, and would fail the same way again.
  if (lease && cause.code === 'ticket-expired' && draft.now >= lease.endsAt) {
    return { ...slice, failures, lagMs: Math.min(draft.now - lease.grantedAt, draft.state.policy.redeemWithinMs) };
  }
  const tried = failed.flatMap((instance) => hostsTriedBy(draft.state, instance));
  const avoid = [...new Set([...tried, ...slice.avoid])].slice(0, MOST_AVOIDED);
  return { ...slice, failures, avoid };
}

const isExhausted = ({ state }: Draft, { failures, spec }: SliceRecord): boolean =>
  failures >= Math.min(state.policy.maxAttempts, spec.maxAttempts ?? Number.POSITIVE_INFINITY);

function undoAttempt(draft: Draft, slice: SliceRecord, cause: Reason): SliceRecord {
  if (isExhausted(draft, slice)) {
    const message = `gave up after ${plural(slice.failures, 'attempt')}: ${cause.message}`;
    return end(draft, slice, { code: 'attempts-exhausted', message });
  }
  const instances = slice.instances.map((instance) => drop(draft, instance));
  const reason = { code: cause.code, message: `attempt ${slice.attempt} was undone: ${cause.message}` };
  return enter({ ...slice, instances, attempt: slice.attempt + 1 }, 'Queued', reason, draft.now);
}

function undoGrowth(draft: Draft, slice: SliceRecord, failed: readonly InstanceRecord[], cause: Reason): SliceRecord {
  const serials = new Set(failed.map(({ serial }) => serial));
  const withFailed = (change: (instance: InstanceRecord) => InstanceRecord): InstanceRecord[] =>
    slice.instances.map((instance) => (serials.has(instance.serial) ? change(instance) : instance));
  if (!isExhausted(draft, slice)) return { ...slice, instances: withFailed((instance) => drop(draft, instance)) };
  // Given up on, an added instance stays as a member, so that it is not queued again.
  const instances = withFailed((instance) => (holdsCapacity(instance) ? instance : { ...instance, phase: 'Failed' }));
  const message = `${slice.instances.some(isVacating) ? 'new' : 'added'} instances failed: ${cause.message}`;
  return { ...slice, instances, reason: { code: 'not-scaled', message } };
}

/**
 * Answers for instances that will not start. Before the slice runs, that undoes the whole attempt, unless it can do
 * without them. Otherwise only they go back to the queue, and the others run on.
 */
export function retry(draft: Draft, slice: SliceRecord, failed: readonly InstanceRecord[], cause: Reason): SliceRecord {
  const members = failed.filter((instance) => !instance.dropped);
  if (members.length === 0 || !isGranted(slice)) return slice;
  if (slice.part) return end(draft, slice, { code: 'part-refused', message: `${cause.message} (${cause.code})` });
  // Another attempt would grant again what its parts have had.
  if (slice.delegated) return slice;
  const wiser = learn(draft, slice, members, cause);
  const goesOn = slice.phase === 'Running' || canDoWithout(slice, members, draft.state.tree);
  return goesOn ? undoGrowth(draft, wiser, members, cause) : undoAttempt(draft, wiser, cause);
}
