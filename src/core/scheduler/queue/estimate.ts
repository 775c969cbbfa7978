import { FOREVER, type SliceRecord } from '../../../model/ledger.ts';
import { stalematesIn } from '../../placement/stalemates.ts';
import type { Draft } from '../../pool/draft.ts';
import { freeAt, isGranted, isWaiting } from '../../pool/slices.ts';
import { save } from '../leases/lifecycle.ts';
import { giveNotice } from '../leases/notice.ts';
import { endIfGranted } from '../leases/terms.ts';
import { needOf } from '../room/fit.ts';
import { foresee } from '../room/forecast.ts';
import { allowanceOf } from '../room/quota.ts';
import { isPaused } from './gates.ts';
import { laneOf, Reservations } from './reservations.ts';
import { schedule } from './schedule.ts';
import { lineUp } from './turns.ts';

// Any member can ask, and the pool waits meanwhile. These keep an estimate short.
const MOST_WEIGHT = 60_000;
const MOST_LINES = 50_000;
const MOST_STALEMATES = 3;

/** The time that the slices ahead of it in its lane would take, packed without gaps. */
function workAheadMs(draft: Draft, slice: SliceRecord): number {
  const { state } = draft;
  let workMs = 0;
  for (const other of lineUp(draft)) {
    if (other.uid === slice.uid) break;
    if (laneOf(state, other) !== laneOf(state, slice)) continue;
    const parts = Object.entries(needOf(other)).map(
      ([resource, amount]) => amount / Math.max(1, amount, allowanceOf(state, other.project, resource, state).limit),
    );
    const endsAt = endIfGranted(draft, other, draft.now);
    // One that is open-ended takes room away, and no time.
    if (endsAt < FOREVER) workMs += Math.max(...parts) * Math.max(0, endsAt - draft.now);
  }
  return workMs;
}

/** Moves the draft to the next end of a lease, and frees what ends then. False where none will end. */
function endNextLeases(draft: Draft, hasBudget: () => boolean): boolean {
  const first = (): SliceRecord | undefined => draft.state.leasesByEnd().next().value;
  const next = first();
  if (!next || freeAt(next) >= FOREVER) return false;
  draft.now = Math.max(draft.now, freeAt(next));
  for (let lease = first(); lease && freeAt(lease) <= draft.now && hasBudget(); lease = first()) {
    save(draft, { ...lease, phase: isGranted(lease) ? 'Ending' : lease.phase, instances: [] });
  }
  return true;
}

/**
 * When a slice would start if every lease ran to its end and nothing more were asked for. The scheduler itself plays
 * that out on the draft, which is of no other use afterwards. What is left of a long queue is reckoned by its size.
 */
export function estimateStart(draft: Draft, slice: SliceRecord): number | undefined {
  const { state } = draft;
  if (isPaused(state, slice.project) || !new Reservations(draft).isPossible(slice)) return undefined;
  let lines = 0;
  const stalemates = stalematesIn(state.tree);
  const stopAt = stalemates.count + MOST_STALEMATES;
  const hasBudget = (): boolean => draft.weight < MOST_WEIGHT && lines < MOST_LINES && stalemates.count < stopAt;
  const setAside = (_: SliceRecord, error: unknown): never => {
    throw error;
  };
  do {
    schedule(draft, { hasBudget, hasTime: hasBudget, setAside });
    giveNotice(draft);
    const current = state.slices.get(slice.uid);
    if (!current || !isWaiting(current))
      return current && isGranted(current) ? Math.max(draft.now, current.lease?.startsAt ?? 0) : undefined;
    lines += state.queue.lines.size;
    if (!hasBudget()) return Math.max(draft.now + workAheadMs(draft, slice), foresee(draft, [current])[0]?.at ?? 0);
  } while (endNextLeases(draft, hasBudget));
  return undefined;
}
