import type { SliceRecord } from '../../model/ledger.ts';
import type { Calendar, CalendarQuery } from '../../model/offers.ts';
import type { Reason } from '../../model/problems.ts';
import { formatInstant } from '../../model/quantity.ts';
import type { Draft } from '../pool/draft.ts';
import { book, whyUntimely } from '../scheduler/leases/booking.ts';
import { endIfGranted, whyBarred } from '../scheduler/leases/terms.ts';
import { whyDraining } from '../scheduler/queue/gates.ts';
import { standingTurns } from '../scheduler/queue/turns.ts';
import { whyNever } from '../scheduler/room/fit.ts';
import { firstRoomFrom } from '../scheduler/room/forecast.ts';
import { whyWaiting } from '../scheduler/room/waiting.ts';
import { probeOf, type Viewer } from './view.ts';

/** Why a booking from `at` would be refused. It is tried for real, and undone. */
function whyNotBooked(draft: Draft, probe: SliceRecord, at: number): Reason | undefined {
  return (
    whyUntimely(draft, { ...probe, spec: { ...probe.spec, startAt: formatInstant(at) } }) ??
    draft.tryOut(() => book(draft, probe, at, standingTurns(draft, false).reservations))
  );
}

/** The first time from `from` on for which a request would be booked. */
export function firstFit(draft: Draft, terms: CalendarQuery & Viewer, from: number): Calendar['firstFit'] {
  const { resources, count, duration, zone, labels, project } = terms;
  const placement = { within: zone === undefined ? undefined : [zone], labels };
  const probe = probeOf(draft, terms, { duration, groups: { main: { count, resources, placement } } });
  let reason =
    (project ? whyBarred(draft, probe) : undefined) ??
    whyDraining(draft.state, probe.project) ??
    whyNever(draft, probe);
  if (reason) return { reason };

  // Where a waiting slice has the room reserved, the next chance is when such a slice ends.
  const ends = standingTurns(draft, false)
    .reservations.binding(probe)
    .map(({ slice, at }) => endIfGranted(draft, slice, at));
  for (const start of [from, ...ends.filter((end) => end > from).sort((a, b) => a - b)]) {
    const at = firstRoomFrom(draft, probe, start);
    if (at === undefined) break;
    reason = whyNotBooked(draft, probe, at);
    if (!reason) return { at: formatInstant(at) };
  }
  return { reason: reason ?? whyWaiting(draft, probe) };
}
