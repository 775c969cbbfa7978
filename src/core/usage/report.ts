import { compareText, mapValues } from '../../model/records.ts';
import type { Tally, UsageQuery, UsageRow } from '../../model/usage.ts';
import { mondayOf, monthOf, plus } from './days.ts';

const PERIOD_OF = { day: (day: string): string => day, week: mondayOf, month: monthOf };

/** A month stands for all its days, at either end of the range. */
const isInRange = (day: string, { from = '', to = '' }: UsageQuery): boolean =>
  day >= from && day.slice(0, to.length) <= to;

/** A row for each day of a tally that the query covers. */
export function rowsOf({ project, user, days }: Tally, query: UsageQuery): UsageRow[] {
  if (query.user !== undefined && query.user !== user) return [];
  return Object.entries(days)
    .filter(([day]) => isInRange(day, query))
    .map(([day, totals]) => ({
      period: query.period && PERIOD_OF[query.period](day),
      project,
      user: query.by === 'project' ? undefined : user,
      ...totals,
    }));
}

/** Adds up the rows that have one period, project and user. */
export class UsageReport {
  readonly #rows = new Map<string, UsageRow>();

  get size(): number {
    return this.#rows.size;
  }

  add(rows: readonly UsageRow[]): this {
    for (const row of rows) {
      const key = [row.period, row.project, row.user].join(' ');
      this.#rows.set(key, { ...row, ...plus(this.#rows.get(key), row) });
    }
    return this;
  }

  rows(): UsageRow[] {
    // A day that was charged and refunded is left with a rounding error, of either sign.
    const rounded = (value: number): number => Math.max(0, Number(value.toFixed(9)));
    return [...this.#rows]
      .sort(([a], [b]) => compareText(a, b))
      .map(([, row]) => ({ ...row, usage: rounded(row.usage), hours: mapValues(row.hours, rounded) }))
      .filter(({ slices, usage, hours }) => [slices, usage, ...Object.values(hours)].some((value) => value > 0));
  }
}
