import type { Span } from './figures.ts';
import type { Run } from './trace.ts';

/** A span cut into equal periods, so that a plot is as small for a year as for an hour. */
export class Timeline {
  readonly periodMs: number;

  constructor(
    readonly span: Span,
    readonly periods: number,
  ) {
    this.periodMs = (span.to - span.from) / periods;
  }

  /** The last period takes in the span's end. */
  periodOf(at: number): number {
    return Math.min(this.periods - 1, Math.floor((at - this.span.from) / this.periodMs));
  }

  /** For each period, the mean of what the runs add up to while they run. */
  levels(runs: readonly Run[], weightOf: (run: Run) => number): number[] {
    const levels = new Array<number>(this.periods).fill(0);
    for (const run of runs) {
      const weight = weightOf(run);
      for (let period = this.periodOf(run.startAt); period <= this.periodOf(run.endAt); period++) {
        const from = this.span.from + period * this.periodMs;
        const overlapMs = Math.min(run.endAt, from + this.periodMs) - Math.max(run.startAt, from);
        levels[period] = (levels[period] ?? 0) + (weight * Math.max(0, overlapMs)) / this.periodMs;
      }
    }
    return levels;
  }
}
