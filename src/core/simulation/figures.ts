import { parseAmount, SECOND } from '../../model/quantity.ts';
import { sum } from '../../model/records.ts';
import type { Job, Outcome, Run } from './trace.ts';

// Every figure follows from the schedule alone. docs/simulate.md defines them.

/** Shorter runs count as this long, or a job of one second would outweigh all the others. */
const SLOWDOWN_FLOOR_MS = 10 * SECOND;

export interface Figures {
  jobs: number;
  started: number;
  skipped: number;
  utilization: number;
  meanWaitS: number;
  maxWaitS: number;
  meanBoundedSlowdown: number;
}

export const waitOf = ({ job, startAt }: Run): number => startAt - job.submitAt;

/** In thousandths, over all its instances. */
export const cpuOf = ({ count, resources }: Job): number => count * parseAmount('cpu', resources.cpu ?? 0);

export const largest = (values: readonly number[]): number => values.reduce((a, b) => Math.max(a, b), values[0] ?? 0);
export const mean = (values: readonly number[]): number => sum(values) / Math.max(1, values.length);

export interface Span {
  from: number;
  to: number;
}

/** From the first submission to the last end. */
export const spanOf = (runs: readonly Run[]): Span => ({
  from: 0 - largest(runs.map(({ job }) => -job.submitAt)),
  to: largest(runs.map(({ endAt }) => endAt)),
});

export const cpuTimeOf = (runs: readonly Run[]): number =>
  sum(runs.map(({ job, startAt, endAt }) => cpuOf(job) * (endAt - startAt)));

/** The part of `cpu` thousandths that the runs held over a span which covers them. */
export function utilizationOf(runs: readonly Run[], cpu: number, { from, to }: Span): number {
  const held = cpuTimeOf(runs);
  return held === 0 ? 0 : held / (cpu * (to - from));
}

function boundedSlowdown(run: Run): number {
  const ranMs = run.endAt - run.startAt;
  return Math.max(1, (waitOf(run) + ranMs) / Math.max(ranMs, SLOWDOWN_FLOOR_MS));
}

export function figuresOf({ pool, jobs, runs, skipped }: Outcome): Figures {
  const waits = runs.map(waitOf);
  return {
    jobs,
    started: runs.length,
    skipped: sum(skipped.map(({ jobs }) => jobs)),
    utilization: utilizationOf(runs, pool.cpu, spanOf(runs)),
    meanWaitS: mean(waits) / SECOND,
    maxWaitS: largest(waits) / SECOND,
    meanBoundedSlowdown: mean(runs.map(boundedSlowdown)),
  };
}
