import { OrderedSet } from 'js-sdsl';
import type { SliceRecord } from '../../model/ledger.ts';
import { parseTime } from '../../model/quantity.ts';
import { cached, canonical, compareText, ensure, mapValues } from '../../model/records.ts';
import { accountKey } from '../fair-share/usage.ts';

export const byAge = (a: SliceRecord, b: SliceRecord): number =>
  a.submittedAt - b.submittedAt || compareText(a.uid, b.uid);

export const accountOf = ({ project, owner }: SliceRecord): string => accountKey(project, owner);

/** The duration that a slice states, if it does. */
export const askedMs = cached(({ duration }: SliceRecord['spec']) =>
  duration === undefined ? 0 : parseTime(duration),
);

const byLength = (a: SliceRecord, b: SliceRecord): number => askedMs(a.spec) - askedMs(b.spec) || byAge(a, b);

const outlineOf = cached(({ duration, launch: _launch, groups, ...rest }: SliceRecord['spec']) =>
  canonical([duration === undefined, rest, mapValues(groups, ({ parameters: _, ...group }) => group)]),
);

/** Equal for slices that fit in exactly the same places, so that one failed search answers for them all. */
export const shapeOf = (slice: SliceRecord): string =>
  slice.phase === 'Queued' ? slice.project + outlineOf(slice.spec) : slice.uid;

/** One user's waiting slices of one shape. */
export class Line {
  readonly byAge = new OrderedSet<SliceRecord>([], byAge);
  readonly byLength = new OrderedSet<SliceRecord>([], byLength);

  constructor(
    readonly project: string,
    readonly account: string,
    readonly shape: string,
  ) {}
}

/** The waiting slices. A cycle looks at the ends of lines, so its work does not grow with their length. */
export class Queue {
  readonly #users = new Map<string, Map<string, Line>>();
  readonly lines = new Set<Line>();
  size = 0;

  add(slice: SliceRecord): void {
    const [account, shape] = [accountOf(slice), shapeOf(slice)];
    const lines = ensure(this.#users, account, () => new Map<string, Line>());
    const line = ensure(lines, shape, () => new Line(slice.project, account, shape));
    line.byAge.insert(slice);
    line.byLength.insert(slice);
    this.lines.add(line);
    this.size++;
  }

  remove(slice: SliceRecord): void {
    const lines = this.#users.get(accountOf(slice));
    const line = lines?.get(shapeOf(slice));
    if (!lines || !line?.byAge.eraseElementByKey(slice)) return;
    line.byLength.eraseElementByKey(slice);
    this.size--;
    if (!line.byAge.empty()) return;
    lines.delete(line.shape);
    this.lines.delete(line);
    if (lines.size === 0) this.#users.delete(line.account);
  }

  accounts(): string[] {
    return [...this.#users.keys()];
  }

  linesOf(account: string): Line[] {
    return [...(this.#users.get(account)?.values() ?? [])];
  }

  /** Whether its owner has no slice that has waited longer. */
  isOldest(slice: SliceRecord): boolean {
    return this.linesOf(accountOf(slice)).every((line) => byAge(slice, line.byAge.front() ?? slice) <= 0);
  }

  slicesOf(account: string): SliceRecord[] {
    return this.linesOf(account)
      .flatMap((line) => [...line.byAge])
      .sort(byAge);
  }
}
