import type { Lease, SliceRecord, Verdict } from '../../model/ledger.ts';
import { formatInstant } from '../../model/quantity.ts';
import type { Draft } from '../pool/draft.ts';
import { accountOf } from '../pool/queue.ts';
import { lifetimeOf } from './fit.ts';
import { endingAt } from './grant.ts';
import { save } from './lifecycle.ts';
import { Order } from './order.ts';
import { standingTurns } from './turns.ts';

/** The first time from which another user's slice, whose turn comes first, has this lease's room reserved. */
function reservedFrom(draft: Draft, slice: SliceRecord, renewed: SliceRecord): number {
  const turns = standingTurns(draft);
  const urgent = new Set(turns.urgent());
  const order = new Order(draft, draft.state.projects.keys());
  const delayed = turns.reservations.delayedBy(slice, () => draft.put({ type: 'slice', slice: renewed }));
  draft.put({ type: 'slice', slice });
  const ahead = delayed
    .filter((each) => accountOf(each.slice) !== accountOf(slice))
    .filter((each) => urgent.has(each.slice) || order.isAhead(each.slice, slice));
  return Math.min(...ahead.map(({ at }) => at));
}

export function renew(draft: Draft, slice: SliceRecord, lease: Lease, durationMs: number): Verdict {
  const until = (end: number): SliceRecord => ({ ...slice, lease: { ...endingAt(lease, end), ticketedIn: draft.seq } });
  // A lifetime that was lowered since the grant stops a lease from growing, and does not cut it.
  const latest = Math.max(lease.endsAt, lease.grantedAt + lifetimeOf(draft, slice.project));
  const asked = Math.min(draft.now + durationMs, latest);
  const endsAt = asked > lease.endsAt ? Math.min(asked, reservedFrom(draft, slice, until(asked))) : asked;
  if (endsAt < asked && endsAt <= lease.endsAt) {
    const message = `from ${formatInstant(lease.endsAt)} its room is reserved for a slice whose turn comes first`;
    return { refusal: { code: 'held-for-reservation', message } };
  }
  save(draft, until(endsAt));
  return { endsAt };
}
