import { OrderedSet } from 'js-sdsl';
import { isUnlimited } from '../../model/kinds/slice.ts';
import { FOREVER, type SliceRecord } from '../../model/ledger.ts';
import { parseTime } from '../../model/quantity.ts';
import { cached, canonical, compareText, ensure, mapValues, must } from '../../model/records.ts';
import { accountKey } from '../fair-share/usage.ts';

export const byAge = (a: SliceRecord, b: SliceRecord): number =>
  a.submittedAt - b.submittedAt || compareText(a.uid, b.uid);

export const accountOf = ({ project, owner }: SliceRecord): string => accountKey(project, owner);

/** The duration that a slice states, if it does. */
export const askedMs = cached(({ duration }: SliceRecord['spec']) =>
  duration === undefined ? 0 : isUnlimited({ duration }) ? FOREVER : parseTime(duration),
);

const byLength = (a: SliceRecord, b: SliceRecord): number => askedMs(a.spec) - askedMs(b.spec) || byAge(a, b);

const outlineOf = cached(({ duration, launch: _launch, groups, ...rest }: SliceRecord['spec']) =>
  canonical([duration === undefined, rest, mapValues(groups, ({ parameters: _, ...group }) => group)]),
);

/** Equal for slices that fit in exactly the same places, so that one failed search answers for them all. */
export const shapeOf = cached((slice: SliceRecord): string =>
  slice.phase === 'Queued' ? slice.project + outlineOf(slice.spec) : slice.uid,
);

/** One user's waiting slices of one shape. */
export class Line {
  readonly byAge = new OrderedSet<SliceRecord>([], byAge);
  readonly byLength = new OrderedSet<SliceRecord>([], byLength);

  constructor(readonly account: string) {}
}

/** One user's waiting slices. */
class Waiter {
  /** By shape. */
  readonly lines = new Map<string, Line>();
  /** The oldest slice of each line. */
  readonly fronts = new OrderedSet<SliceRecord>([], byAge);

  constructor(readonly project: string) {}

  edit(line: Line, change: (slices: OrderedSet<SliceRecord>) => unknown): void {
    const before = line.byAge.front();
    change(line.byAge);
    change(line.byLength);
    const after = line.byAge.front();
    if (before === after) return;
    if (before) this.fronts.eraseElementByKey(before);
    if (after) this.fronts.insert(after);
  }
}

/** The waiting slices. A cycle looks at the ends of lines, so its work does not grow with their length. */
export class Queue {
  readonly #users = new Map<string, Waiter>();
  readonly lines = new Set<Line>();
  /** Those that have a lease, and wait for more instances. */
  readonly granted = new Set<SliceRecord>();
  size = 0;

  add(slice: SliceRecord): void {
    const account = accountOf(slice);
    const user = ensure(this.#users, account, () => new Waiter(slice.project));
    const line = ensure(user.lines, shapeOf(slice), () => new Line(account));
    user.edit(line, (slices) => slices.insert(slice));
    this.lines.add(line);
    if (slice.phase !== 'Queued') this.granted.add(slice);
    this.size++;
  }

  /** The slice must be in it. */
  remove(slice: SliceRecord): void {
    const user = must(this.#users.get(accountOf(slice)), 'waiting user');
    const line = must(user.lines.get(shapeOf(slice)), 'line');
    user.edit(line, (slices) => slices.eraseElementByKey(slice));
    this.granted.delete(slice);
    this.size--;
    if (!line.byAge.empty()) return;
    user.lines.delete(shapeOf(slice));
    this.lines.delete(line);
    if (user.lines.size === 0) this.#users.delete(line.account);
  }

  accounts(): string[] {
    return [...this.#users.keys()];
  }

  projects(): string[] {
    return [...this.#users.values()].map(({ project }) => project);
  }

  /** The fronts of a user's lines, oldest first. Where one leaves meanwhile, the next in its line comes in its time. */
  *frontsOf(account: string): Generator<SliceRecord, void> {
    for (let slice = this.#users.get(account)?.fronts.front(); slice; ) {
      yield slice;
      const next = this.#users.get(account)?.fronts.upperBound(slice);
      slice = next?.isAccessible() ? next.pointer : undefined;
    }
  }

  /** Whether its owner has no slice that has waited longer. */
  isOldest(slice: SliceRecord): boolean {
    return this.#users.get(accountOf(slice))?.fronts.front()?.uid === slice.uid;
  }

  slicesOf(account: string): SliceRecord[] {
    return [...(this.#users.get(account)?.lines.values() ?? [])].flatMap((line) => [...line.byAge]).sort(byAge);
  }
}
