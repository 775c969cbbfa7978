import type { SliceRecord } from '../../model/ledger.ts';
import { ensure, mapValues } from '../../model/records.ts';
import type { Holding } from '../fair-share/usage.ts';
import type { Placement } from '../placement/place.ts';
import type { Draft } from '../pool/draft.ts';
import { shapeOf } from '../pool/queue.ts';
import type { PoolState } from '../pool/state.ts';
import { endIfGranted, fitNow, fitsIdle, mayDraw } from './fit.ts';
import { foresee, type Hold, holdOf, type Reservation } from './forecast.ts';
import { quotasIn } from './quota.ts';

/** No project has this name. */
const DYNAMIC = '';

/** Slices compete within a lane: that of their project's quota, or that of the dynamic part. */
export const laneOf = (state: PoolState, { project }: SliceRecord): string =>
  quotasIn(state).has(project) ? project : DYNAMIC;

/** The slices that one lane has reserved room for, in the order in which they will start. */
class Lane {
  readonly slices: SliceRecord[] = [];
  #reservations: Reservation[] | undefined;

  constructor(private readonly draft: Draft) {}

  /** Worked out only once some other slice could start. */
  get reservations(): Reservation[] {
    this.#reservations ??= foresee(this.draft, this.slices);
    return this.#reservations;
  }

  add(slice: SliceRecord): void {
    this.slices.push(slice);
    this.#reservations = undefined;
  }

  noteLease(endsAt: number): void {
    if (this.#reservations?.some(({ at }) => at < endsAt)) this.#reservations = undefined;
  }

  /** The reservations that could no longer be kept on any hosts, as the draft stands and with `extra` granted. */
  delayedBy(extra?: Hold): Reservation[] {
    const before = this.reservations;
    const after = new Map(foresee(this.draft, this.slices, extra).map(({ slice, at }) => [slice, at]));
    return before.filter(({ slice, at }) => (after.get(slice) ?? Number.POSITIVE_INFINITY) > at);
  }
}

const outlasted = (lanes: readonly Lane[], endsAt: number): Reservation[] =>
  lanes.flatMap((lane) => lane.reservations.filter(({ at }) => at < endsAt));

/** One cycle's reservations. Nothing is stored: the next cycle finds the same ones, or earlier ones. */
export class Reservations {
  readonly #lanes = new Map<string, Lane>();
  readonly #possible = new Map<string, boolean>();

  constructor(private readonly draft: Draft) {}

  /** How many its lane has. */
  countBeside(slice: SliceRecord): number {
    return this.#lanes.get(laneOf(this.draft.state, slice))?.slices.length ?? 0;
  }

  /** Whether the end of leases is all that a slice waits for, and not, say, a silent runner. */
  isPossible(slice: SliceRecord): boolean {
    const { draft } = this;
    const isPlain = slice.phase === 'Queued' && draft.state.cordons.size === 0;
    return ensure(
      this.#possible,
      shapeOf(slice),
      () => fitsIdle(draft, slice) && (isPlain || foresee(draft, [slice]).length > 0),
    );
  }

  reserve(slice: SliceRecord): boolean {
    if (!this.isPossible(slice)) return false;
    ensure(this.#lanes, laneOf(this.draft.state, slice), () => new Lane(this.draft)).add(slice);
    return true;
  }

  /** Those that a slice must not delay. */
  binding(slice: SliceRecord): Reservation[] {
    return this.#lanesBinding(slice).flatMap((lane) => lane.reservations);
  }

  /** Those of them that a change to the draft, made by `change`, delays. */
  delayedBy(slice: SliceRecord, change: () => void): Reservation[] {
    const lanes = this.#lanesBinding(slice).filter((lane) => lane.reservations.length > 0);
    change();
    return lanes.flatMap((lane) => lane.delayedBy());
  }

  /** A quota is a promise, so a slice within one answers to its own lane alone. */
  #lanesBinding(slice: SliceRecord): Lane[] {
    const name = laneOf(this.draft.state, slice);
    return [...this.#lanes].flatMap(([other, lane]) => (name === DYNAMIC || other === name ? [lane] : []));
  }

  /** Hosts on which a slice delays no reserved one, given those that it would take otherwise. */
  admit(slice: SliceRecord, placement: Placement): Placement | undefined {
    const [all, binding] = [[...this.#lanes.values()], this.#lanesBinding(slice)];
    const sparingAll = this.#sparing(all, slice, placement);
    return sparingAll || binding.length === all.length ? sparingAll : this.#sparing(binding, slice, placement);
  }

  noteLease(endsAt: number): void {
    for (const lane of this.#lanes.values()) lane.noteLease(endsAt);
  }

  #sparing(lanes: readonly Lane[], slice: SliceRecord, placement: Placement): Placement | undefined {
    const { draft } = this;
    const endsAt = endIfGranted(draft, slice, draft.now);
    const reservations = outlasted(lanes, endsAt);
    if (reservations.length === 0) return placement;
    if (!reservations.every(({ drawn }) => mayDraw(draft, slice, drawn))) return undefined;
    const beside = this.#fitBeside(reservations, slice);
    if (beside) return beside;
    // It needs hosts that were reserved, which will do if the reserved slices have others to go to.
    const hold = holdOf(slice, placement, endsAt);
    return lanes.every((lane) => lane.delayedBy(hold).length === 0) ? placement : undefined;
  }

  /** Places a slice in the room that is free both now and once the reserved slices have started. */
  #fitBeside(reservations: readonly Reservation[], slice: SliceRecord): Placement | undefined {
    const room = this.draft.state.layout.free;
    const hidden: Holding[] = [];
    try {
      for (const [host, left] of reservations.flatMap(({ spare }) => [...spare])) {
        const amounts = mapValues(left, (amount, resource) => Math.max(0, room.free(host, resource) - amount));
        room.take(host, amounts, 1);
        hidden.push({ host, amounts });
      }
      return fitNow(this.draft, slice);
    } finally {
      for (const { host, amounts } of hidden) room.take(host, amounts, -1);
    }
  }
}
