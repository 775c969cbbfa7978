import { holdsCapacity, type SliceRecord } from '../../../model/ledger.ts';
import { mapValues } from '../../../model/records.ts';
import { demandsOf } from '../../placement/demand.ts';
import type { Placement } from '../../placement/place.ts';
import { stalematesIn } from '../../placement/stalemates.ts';
import type { Draft } from '../../pool/draft.ts';
import { isToppingUp } from '../../pool/partial.ts';
import { isBestEffort } from '../../pool/slices.ts';
import type { Host } from '../../zones/tree.ts';
import { endIfGranted } from '../leases/terms.ts';
import { fitThrough, mayDraw } from './fit.ts';
import { bookedPeaks, Future, type Hold, type Peak, withHolds } from './future.ts';
import { limitedTo } from './local-policy.ts';

export interface Reservation extends Peak {
  slice: SliceRecord;
}

export function holdOf(slice: SliceRecord, placement: Placement, until: number): Hold {
  const holdings = demandsOf(slice.spec).flatMap(({ group, amounts }) =>
    (placement.get(group) ?? []).map((host) => ({ host, amounts })),
  );
  return { slice, holdings, until };
}

/** Plans slices of one class, one after another, around the bookings. */
class Forecast {
  readonly #planned: Hold[] = [];

  private constructor(
    private readonly draft: Draft,
    readonly future: Future,
    private readonly booked: readonly Peak[],
  ) {}

  static over<T>(draft: Draft, yielding: boolean, look: (forecast: Forecast) => T): T {
    const booked = bookedPeaks(draft, yielding);
    return Future.over(draft, yielding, (future) => look(new Forecast(draft, future, booked)));
  }

  plan(hold: Hold): void {
    this.future.hold(hold);
    this.#planned.push(hold);
  }

  fit(slice: SliceRecord): Placement | undefined {
    const { draft, future } = this;
    const endsAt = endIfGranted(draft, slice, future.now);
    const ahead = this.booked.filter(({ at }) => at > future.now && at < endsAt);
    return fitThrough(
      draft,
      slice,
      future.drawn,
      ahead.map((peak) => withHolds(draft.state, peak, this.#planned)),
    );
  }

  /** Moves on to the first time at which the slice fits, and holds its room from then. */
  reserve(slice: SliceRecord): Reservation | undefined {
    const { draft, future } = this;
    const stalemates = stalematesIn(draft.state.tree);
    // Room that stood idle for instances that a slice can do without would starve those that cannot.
    if (isToppingUp(slice)) return undefined;
    // After twenty failed searches, or one that gave up, it skips ever more of the ends, and so may be late.
    for (let at = future.now, ends = 0, nextSearch = 0; at < endIfGranted(draft, slice, at); at = future.nextEnd) {
      future.moveTo(at);
      const isLast = future.nextEnd === Number.POSITIVE_INFINITY;
      if (!mayDraw(draft, slice, future.drawn) || (ends++ < nextSearch && !isLast)) continue;
      const before = stalemates.count;
      const placement = this.fit(slice);
      nextSearch = Math.floor(ends * (stalemates.count > before ? 4 : 1.05));
      if (!placement) continue;
      const hold = holdOf(slice, placement, endIfGranted(draft, slice, at));
      this.plan(hold);
      return { slice, ...future.peakOn(hold.holdings) };
    }
    return undefined;
  }
}

/** When slices would start, one after another, if every lease ran to its end and only `extra` were granted. */
export function foresee(draft: Draft, slices: readonly SliceRecord[], extra?: Hold): Reservation[] {
  if (!slices[0]) return [];
  return Forecast.over(draft, !isBestEffort(slices[0]), (forecast) => {
    if (extra) forecast.plan(extra);
    return slices.flatMap((slice) => forecast.reserve(slice) ?? []);
  });
}

/** A runner holds a booking back for its own leases to stop, and knows nothing of those of a runner that it replaced. */
function inOtherHands({ state }: Draft, at: number): Host[] {
  const replaced = [...state.runners.values()].filter((runner) => runner.replaced);
  return replaced.flatMap(({ id }) =>
    state
      .slicesAt(id)
      .filter(({ lease }) => at < (lease?.goneBy ?? 0))
      .flatMap(({ instances }) => instances.filter((each) => each.runner === id && holdsCapacity(each)))
      .flatMap(({ host }) => state.tree.host(host) ?? []),
  );
}

/** Hosts that are sure to have room for a slice from `at` to the end of its lease. */
export const fitFrom = (draft: Draft, slice: SliceRecord, at: number, yielding = true): Placement | undefined =>
  Forecast.over(draft, yielding, (forecast) => {
    forecast.future.moveTo(at);
    const closed = inOtherHands(draft, at).map((host) => [host, mapValues(host.capacity, () => 0)] as const);
    return limitedTo(draft.state.layout.free, closed, () => forecast.fit(slice));
  });

/** The first time from `at` on at which there is such room. */
export const firstRoomFrom = (draft: Draft, slice: SliceRecord, at: number): number | undefined =>
  Forecast.over(draft, true, (forecast) => {
    forecast.future.moveTo(at);
    return forecast.reserve(slice)?.at;
  });
