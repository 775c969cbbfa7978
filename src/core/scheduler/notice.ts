import type { SliceRecord } from '../../model/ledger.ts';
import { must } from '../../model/records.ts';
import { addTo } from '../amounts.ts';
import type { Draft } from '../pool/draft.ts';
import { byAge } from '../pool/queue.ts';
import { isBestEffort, isGranted } from '../pool/slices.ts';
import { endIfGranted } from './fit.ts';
import { fitFrom, holdOf } from './forecast.ts';
import { bookedPeaks, Future, holdingsOf, isOverdrawn, type Peak } from './future.ts';
import { endingAt } from './grant.ts';
import { save } from './lifecycle.ts';

const newestFirst = (a: SliceRecord, b: SliceRecord): number =>
  (b.lease?.grantedAt ?? 0) - (a.lease?.grantedAt ?? 0) || byAge(b, a);

/** The best-effort slices that must end for a peak to have its room. The newest lose the least work. */
function inTheWay({ state }: Draft, { at, spare }: Peak): SliceRecord[] {
  const left = new Map([...spare].map(([host, amounts]) => [host, { ...amounts }]));
  const lasting = [...state.bestEffort].filter((slice) => isGranted(slice) && (slice.lease?.endsAt ?? 0) > at);
  return lasting.sort(newestFirst).filter((slice) => {
    const holdings = holdingsOf(state, slice).map(({ host, amounts }) => ({
      host,
      amounts: state.parts.charge(host, slice.project, amounts),
    }));
    if (!holdings.some(({ host, amounts }) => isOverdrawn(left.get(host), amounts))) return false;
    for (const { host, amounts } of holdings) addTo(left.get(host) ?? {}, amounts);
    return true;
  });
}

/** Says whether it cut any lease short. */
function makeWay(draft: Draft, peak: Peak): boolean {
  // A peak may come sooner where it counts instances of an undone attempt, which are about to go by themselves.
  const at = Math.max(peak.at, draft.now + draft.state.policy.noticeMs);
  const slices = inTheWay(draft, { ...peak, at });
  for (const slice of slices) {
    const lease = endingAt(must(slice.lease, 'lease'), at);
    save(draft, { ...slice, lease: { ...lease, yields: true, ticketedIn: draft.seq } });
  }
  return slices.length > 0;
}

/** Cuts short the best-effort leases whose room has been booked. No such booking begins within the notice. */
export function giveNotice(draft: Draft): void {
  // Each cut changes the later peaks.
  while (draft.state.bestEffort.size > 0 && bookedPeaks(draft, false).some((peak) => makeWay(draft, peak)));
}

/**
 * Gives notice on behalf of instances that a running slice lacks, which cannot be booked since they share its lease.
 * Says whether they will have room once the notice is over.
 */
export function clearWayFor(draft: Draft, slice: SliceRecord): boolean {
  const { state, now } = draft;
  if (state.bestEffort.size === 0 || isBestEffort(slice)) return false;
  const at = now + state.policy.noticeMs;
  if (fitFrom(draft, slice, at, false)) return true;
  const placement = fitFrom(draft, slice, at);
  if (!placement) return false;
  const hold = holdOf(slice, placement, endIfGranted(draft, slice, at));
  const peak = Future.over(draft, false, (future) => {
    future.moveTo(at);
    future.hold(hold);
    return future.peakOn(hold.holdings);
  });
  return makeWay(draft, peak);
}
