import { PriorityQueue } from 'js-sdsl';
import type { SliceRecord } from '../../model/ledger.ts';
import { ensure, groupBy } from '../../model/records.ts';
import type { Draft } from '../pool/draft.ts';
import { accountOf, byAge, type Line } from '../pool/queue.ts';
import { isBestEffort, isReplacing, laterStartOf } from '../pool/slices.ts';
import { firstInLineSince, hadTurnByAge, isAged, Rivals } from './age.ts';
import { endIfGranted } from './fit.ts';
import { isPaused } from './gates.ts';
import { type Offers, Order } from './order.ts';
import { laneOf, Reservations } from './reservations.ts';

/** Urgent slices for which one lane reserves room at a time. */
const MOST_URGENT = 8;

type Front = (line: Line) => SliceRecord | undefined;

/** What one user's lines have in `front`, oldest first. A line offers another slice only if its last one has left. */
function* oldestFirst(lines: readonly Line[], front: Front): Generator<SliceRecord, void> {
  const offer = (line: Line): { line: Line; slice: SliceRecord }[] => {
    const slice = front(line);
    return slice ? [{ line, slice }] : [];
  };
  const heads = new PriorityQueue(lines.flatMap(offer), (a, b) => byAge(a.slice, b.slice), false);
  for (let head = heads.pop(); head; head = heads.pop()) {
    yield head.slice;
    for (const next of offer(head.line)) if (next.slice.uid !== head.slice.uid) heads.push(next);
  }
}

/** Whose turn it is. Each slice that is yielded must be granted, reserved for or passed over before the next is asked for. */
export class Turns {
  readonly order: Order;
  readonly reservations: Reservations;
  readonly #lines: Line[];
  readonly #rivals = new Map<string, Rivals>();

  /** Guaranteed and best-effort slices take their turns apart. Bookings take none. */
  constructor(
    private readonly draft: Draft,
    private readonly bestEffort: boolean,
  ) {
    const { state, now } = draft;
    const lines = [...state.queue.lines];
    this.order = new Order(
      draft,
      lines.map(({ project }) => project),
    );
    this.reservations = new Reservations(draft);
    this.#lines = lines.filter(({ project, byAge }) => {
      const slice = byAge.front();
      return (
        slice &&
        isBestEffort(slice) === bestEffort &&
        !isPaused(state, project) &&
        laterStartOf(slice, now) === undefined
      );
    });
  }

  /** The urgent slices, and then all by shares. A lane's turns are over once one of them has had to reserve. */
  *inTurn(): Generator<SliceRecord, void> {
    const { reservations } = this;
    for (const slice of this.urgent()) if (reservations.countBeside(slice) < MOST_URGENT) yield slice;
    const isOpen = (slice: SliceRecord): boolean => reservations.countBeside(slice) === 0;
    const front: Front = ({ byAge }) => [byAge.front()].find((slice) => slice && isOpen(slice));
    for (const slice of this.#byShares(this.#lines, front)) if (isOpen(slice)) yield slice;
  }

  /** Those that might start ahead of their turn: shortest first, and by shares among those within a factor of two. */
  *forBackfill(hasHope: (slice: SliceRecord) => boolean): Generator<SliceRecord, void> {
    const { draft } = this;
    const classOf = (slice: SliceRecord): number =>
      Math.floor(Math.log2(Math.max(1, endIfGranted(draft, slice, draft.now) - draft.now)));
    const hopeful: Front = ({ byLength }) => [byLength.front()].find((slice) => slice && hasHope(slice));
    for (let lines = this.#lines, done = -1; ; ) {
      const classes = groupBy(lines, (line) => {
        const slice = hopeful(line);
        return slice ? classOf(slice) : -1;
      });
      const left = [...classes].filter(([length]) => length > done).sort(([a], [b]) => a - b);
      if (!left[0]) return;
      const [length, shortest] = left[0];
      yield* this.#byShares(shortest, (line) => [hopeful(line)].find((slice) => slice && classOf(slice) <= length));
      [lines, done] = [left.flatMap(([, each]) => each), length];
    }
  }

  /** Those that go ahead of shares: first for room that they were granted and have lost, and then for their age. */
  urgent(): SliceRecord[] {
    if (this.bestEffort) return [];
    const replacing = this.#lines.flatMap(({ byAge }) => byAge.front() ?? []).filter(isReplacing);
    return [...replacing.sort(byAge), ...this.#aged().filter((slice) => !isReplacing(slice))];
  }

  /** At most one for each user, the longest in that place first. */
  #aged(): SliceRecord[] {
    const { draft } = this;
    const old = this.#lines.filter(({ byAge }) => [byAge.front()].some((slice) => slice && isAged(draft, slice)));
    return this.#oldestOfEach(old)
      .filter((slice) => !(hadTurnByAge(draft, slice) && this.#rivalsOf(slice).outweigh(slice)))
      .sort((a, b) => firstInLineSince(draft, a) - firstInLineSince(draft, b) || byAge(a, b));
  }

  #oldestOfEach(lines: readonly Line[]): SliceRecord[] {
    const fronts = lines.flatMap((line) => line.byAge.front() ?? []).sort(byAge);
    return [...groupBy(fronts, accountOf).values()].flatMap(
      (slices) => slices.find((slice) => this.reservations.isPossible(slice)) ?? [],
    );
  }

  #rivalsOf(slice: SliceRecord): Rivals {
    const { state } = this.draft;
    const lane = laneOf(state, slice);
    const inLane = (): SliceRecord[] => this.#oldestOfEach(this.#lines).filter((each) => laneOf(state, each) === lane);
    return ensure(this.#rivals, lane, () => new Rivals(this.draft, this.order, inLane()));
  }

  #byShares(lines: readonly Line[], front: Front): Generator<SliceRecord, void> {
    const users = [...groupBy(lines, ({ account }) => account).values()];
    return this.order.merge(users.map((own): Offers => oldestFirst(own, front)));
  }
}

/** The reservations that a cycle would make if nothing could be granted in turn. */
export function standingTurns(draft: Draft, bestEffort: boolean, leaveOut?: string): Turns {
  const turns = new Turns(draft, bestEffort);
  for (const slice of turns.inTurn()) if (slice.uid !== leaveOut) turns.reservations.reserve(slice);
  return turns;
}

/** Every waiting slice in the order of service, were each granted in turn: best-effort ones late, and paused ones last. */
export function* lineUp(draft: Draft): Generator<SliceRecord, void> {
  const { state } = draft;
  const turns = new Turns(draft, false);
  const urgent = new Set(turns.urgent());
  const users = state.queue
    .accounts()
    .map((account) => state.queue.slicesOf(account).filter((each) => !urgent.has(each)));
  const tierOf = (slice: SliceRecord): number => (isPaused(state, slice.project) ? 2 : Number(isBestEffort(slice)));
  const tiers = users.map((slices) => groupBy(slices, tierOf));
  const merged = (tier: number) => () => turns.order.merge(tiers.map((own) => (own.get(tier) ?? []).values()));
  for (const part of [() => urgent, merged(0), merged(1), merged(2)]) {
    for (const slice of part()) {
      yield slice;
      turns.order.assume(slice);
    }
  }
}
