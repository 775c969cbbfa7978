import * as Plot from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import { cpuOf, largest, mean, spanOf, waitOf } from '../../core/simulation/figures.ts';
import { dynamicRuns } from '../../core/simulation/results.ts';
import { isDynamic, type Portion } from '../../core/simulation/shares.ts';
import { Timeline } from '../../core/simulation/timeline.ts';
import type { Outcome, Run } from '../../core/simulation/trace.ts';
import { DAY, formatTime, HOUR, MINUTE, SECOND } from '../../model/quantity.ts';
import { groupBy } from '../../model/records.ts';
import { whole } from './summary.ts';

// The report's plots, as SVG. No text of a trace goes into them.

/** They stay apart for the colour-blind, and in grey. */
export const COLOURS = { main: '#0b62a4', light: '#b9d6ec', other: '#c75b00' };

const PERIODS = 120;
const WIDE = { width: 1000, height: 240, marginLeft: 48, marginBottom: 40 };
const HALF = { ...WIDE, width: 490, marginTop: 28 };
const SMALL = { width: 320, height: 150, marginLeft: 44, marginTop: 10, marginBottom: 24 };
const WAIT_BANDS = [0, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY];
const UNITS = Object.entries({ days: DAY, hours: HOUR, minutes: MINUTE });

const unitFor = (ms: number): [name: string, ms: number] =>
  UNITS.find(([, each]) => ms >= 3 * each) ?? ['seconds', SECOND];
const asPercent = { grid: true, tickFormat: '~%', label: null };

function soFar(values: readonly number[]): number[] {
  let total = 0;
  return values.map((value) => {
    total += value;
    return total;
  });
}

/** A part of nothing is NaN, which leaves a gap in a plot. */
const partsOf = (parts: readonly number[], wholes: readonly number[]): number[] =>
  parts.map((part, i) => part / (wholes[i] ?? 0));

export class Plots {
  readonly #document = parseHTML('<html></html>').document;
  readonly #timeline: Timeline;
  readonly #unit: [name: string, ms: number];
  readonly #usage: number[];

  /** At least one job must have started. */
  constructor(private readonly outcome: Outcome) {
    this.#timeline = new Timeline(spanOf(outcome.runs), PERIODS);
    this.#unit = unitFor(PERIODS * this.#timeline.periodMs);
    this.#usage = this.#usageOf(outcome.runs);
  }

  get timeLabel(): string {
    return `${this.#unit[0]} since the first submission`;
  }

  utilization(withDynamic: boolean): string {
    const { runs, pool } = this.outcome;
    const busy = (some: readonly Run[], cpu: number): number[] =>
      this.#timeline.levels(some, ({ job }) => cpuOf(job) / cpu);
    const marks = [
      Plot.areaY(busy(runs, pool.cpu), { ...this.#steps(), fill: COLOURS.light }),
      withDynamic &&
        Plot.lineY(busy(dynamicRuns(this.outcome), pool.dynamicCpu), { ...this.#steps(), stroke: COLOURS.main }),
    ];
    return this.#draw({ ...WIDE, x: this.#time(), y: { ...asPercent, domain: [0, 1] } }, marks);
  }

  share({ runs, target }: Portion): string {
    const own = this.#usageOf(runs);
    return this.#draw({ ...SMALL, x: { ...this.#time(), label: null }, y: { ...asPercent, ticks: 4, nice: true } }, [
      Plot.areaY(partsOf(own, this.#usage), { ...this.#steps(), fill: COLOURS.light }),
      Plot.lineY(partsOf(soFar(own), soFar(this.#usage)), { x: this.#steps().x, stroke: COLOURS.main }),
      target !== undefined && Plot.ruleY([target], { stroke: COLOURS.other, strokeWidth: 1.5, strokeDasharray: '5 3' }),
    ]);
  }

  waitsByLength(): string {
    const names = [...WAIT_BANDS.map((ms) => (ms === 0 ? 'none' : `≤ ${formatTime(ms)}`)), 'longer'];
    const bands = groupBy(this.outcome.runs, (run) => WAIT_BANDS.filter((ms) => ms < waitOf(run)).length);
    const counts = names.map((name, i) => ({ name, jobs: bands.get(i)?.length ?? 0 }));
    return this.#draw({ ...HALF, x: { domain: names, label: 'wait' }, y: { axis: null } }, [
      Plot.barY(counts, { x: 'name', y: 'jobs', fill: COLOURS.main }),
      Plot.text(counts, { x: 'name', y: 'jobs', text: ({ jobs }) => whole(jobs), dy: -8 }),
    ]);
  }

  waitsOverTime(): string {
    const { runs } = this.outcome;
    const periods = groupBy(runs, ({ job }) => this.#timeline.periodOf(job.submitAt));
    const longest = largest(runs.map(waitOf));
    const [unit, ms] = unitFor(longest);
    const each = (measure: (waits: number[]) => number): number[] =>
      Array.from({ length: PERIODS }, (_, i) => measure(periods.get(i)?.map(waitOf) ?? []) / ms);
    const y = { grid: true, label: unit, domain: [0, longest / ms || 1], nice: true };
    return this.#draw({ ...HALF, x: this.#time(), y }, [
      Plot.areaY(each(largest), { ...this.#steps(), fill: COLOURS.light }),
      Plot.lineY(each(mean), { ...this.#steps(), stroke: COLOURS.main }),
    ]);
  }

  #usageOf(runs: readonly Run[]): number[] {
    return this.#timeline.levels(runs, ({ job, rate }) => (isDynamic(this.outcome.pool.projects, job) ? rate : 0));
  }

  /** Draws each period's value as a level step, around the period's middle. */
  #steps(): { x: number[]; curve: 'step' } {
    const length = this.#timeline.periodMs / this.#unit[1];
    return { x: Array.from({ length: PERIODS }, (_, i) => (i + 0.5) * length), curve: 'step' };
  }

  #time(): Plot.ScaleOptions {
    return { label: this.timeLabel, domain: [0, (PERIODS * this.#timeline.periodMs) / this.#unit[1]] };
  }

  #draw(options: Plot.PlotOptions, marks: (Plot.Markish | false)[]): string {
    const shown = [...marks.filter((mark) => mark !== false), Plot.ruleY([0])];
    return String(Plot.plot({ ...options, document: this.#document, style: { fontSize: '12px' }, marks: shown }));
  }
}
