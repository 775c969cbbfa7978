import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { auditCapacity } from '../../../bench/capacity.ts';
import { easyBackfill } from '../../../bench/easy.ts';
import { resultsOf } from '../../../src/core/simulation/results.ts';
import { undeclaredProjects } from '../../../src/core/simulation/setup.ts';
import { simulate } from '../../../src/core/simulation/simulate.ts';
import { Timeline } from '../../../src/core/simulation/timeline.ts';
import { policy, project, topology } from '../scheduler/pool.ts';

/** Times are in seconds here. */
const job = (id, { at = 0, duration = 100, runtime = duration, cpu = 1, ...rest } = {}) => ({
  id,
  project: 'p',
  user: 'ana',
  submitAt: at * 1000,
  durationMs: duration * 1000,
  runtimeMs: runtime * 1000,
  count: 1,
  resources: { cpu },
  ...rest,
});
const jobs = (count, options) => Array.from({ length: count }, (_, i) => job(`${options?.user}${i}`, options));

function run(entries, inputs, options) {
  const documents = inputs.map(({ document }) => document);
  return simulate(entries, [...documents, ...undeclaredProjects(entries, documents)], options);
}

const times = ({ runs }) =>
  Object.fromEntries(runs.map(({ job, startAt, endAt }) => [job.id, [startAt / 1000, endAt / 1000]]));

describe('a job', () => {
  test('frees its room when it ends by itself, and when it outruns its duration', () => {
    const entries = [job('early', { runtime: 30 }), job('late', { at: 1, runtime: 500 }), job('last', { at: 40 })];
    expect(times(run(entries, [topology(1)]))).toEqual({ early: [0, 30], late: [30, 130], last: [130, 230] });
  });

  test('gets the room of one that ends at the instant of its submission, even where it cannot queue', () => {
    const setup = [topology(1), project('p', { mode: 'fcfs', quota: { cpu: 1 } })];
    expect(times(run([job('a'), job('b', { at: 100 })], setup))).toEqual({ a: [0, 100], b: [100, 200] });
  });

  test('is submitted at its time, wherever its row is, on a host of any driver', () => {
    const pool = topology(1);
    pool.document.spec.driver = 'ec2';
    expect(times(run([job('b', { at: 50 }), job('a', { at: 7 })], [pool]))).toEqual({ a: [7, 107], b: [107, 207] });
  });

  test('is skipped, and counted by reason, where it is unusable or the scheduler rejects it', () => {
    const setup = [topology(4), project('p', { maxLifetime: '1h' }), project('f', { mode: 'fcfs', quota: { cpu: 1 } })];
    const entries = [
      job('ok', { project: 'f' }),
      job('full', { project: 'f', at: 1 }),
      ...jobs(2, { user: 'big', cpu: 5 }),
      job('long', { duration: 3601 }),
      job('instant', { runtime: 0 }),
      job('empty', { count: -1 }),
      job('undated', { submitAt: undefined }),
      job('many', { count: 10_001 }),
    ];
    const outcome = run(entries, setup);
    expect(Object.fromEntries(outcome.skipped.map(({ code, jobs, id }) => [code, [jobs, id]]))).toEqual({
      'over-quota': [1, 'full'],
      'never-fits': [2, 'big0'],
      'too-long': [1, 'long'],
      'no-run-time': [1, 'instant'],
      'no-size': [1, 'empty'],
      'no-submit-time': [1, 'undated'],
      'too-large': [1, 'many'],
    });
    expect(resultsOf(outcome)).toMatchObject({ jobs: 9, started: 1, skipped: 8, queued: 0 });
  });
});

test('a burst that no one cycle has the budget for all starts at its instant', () => {
  const { runs } = run(jobs(1200, { at: 5 }), [topology(1200)]);
  expect(runs.filter(({ startAt }) => startAt === 5000)).toHaveLength(1200);
});

test('until counts from the first submission, cuts what runs, and leaves the rest neither started nor skipped', () => {
  const entries = [job('a', { at: 1000 }), job('b', { at: 1001 }), job('c', { at: 1002 }), job('d', { at: 1150 })];
  const outcome = run(entries, [topology(1)], { untilMs: 150_000 });
  expect(times(outcome)).toEqual({ a: [1000, 1100], b: [1100, 1150] });
  expect(resultsOf(outcome)).toMatchObject({ jobs: 4, started: 2, skipped: 0, queued: 1, utilization: 1 });
});

describe('shares', () => {
  const standings = ({ projects, users }) =>
    Object.fromEntries(
      [...projects, ...users].map(({ project, user, share, target }) => [user ?? project, [share, target]]),
    );
  const near = (part) => [expect.closeTo(part, 1.7), expect.closeTo(part, 12)];

  test('reach their targets under overload, which leave out those who never asked and projects with a quota', () => {
    const setup = [
      topology(12),
      project('science', { shares: 3 }),
      project('p', { parent: 'science', users: { ana: 2, bo: 1, absent: 9 } }),
      project('idle', { shares: 50 }),
      project('held', { mode: 'static', quota: { cpu: 2 } }),
    ];
    const asking = [{ user: 'ana' }, { user: 'bo' }, { project: 'new', user: 'cy' }, { project: 'held', user: 'di' }];
    const results = resultsOf(
      run(
        asking.flatMap((who) => jobs(230, who)),
        setup,
        { untilMs: 4_000_000 },
      ),
    );
    const none = [undefined, undefined];
    expect(standings(results)).toEqual({
      ...{ science: near(0.75), p: near(0.75), ana: near(0.5), bo: near(0.25) },
      ...{ new: near(0.25), cy: near(0.25), held: none, di: none },
    });
    expect(results.dynamicUtilization).toBe(1);
  });

  test.for([
    ['sibling', project('top'), project('held', { parent: 'top', mode: 'static', quota: { cpu: 4 } })],
    ['parent', project('top', { mode: 'static', quota: { cpu: 4 } })],
  ])('are not lost to what a %s uses of its quota', ([, ...projects]) => {
    const held = projects.at(-1).document.metadata.name;
    const asking = [{ user: 'ana' }, { project: 'other', user: 'bo' }, { project: held, user: 'cy' }];
    const entries = asking.flatMap((who) => jobs(40, who));
    const outcome = run(entries, [topology(8), ...projects, project('p', { parent: 'top' })], { untilMs: 1_000_000 });
    expect(standings(resultsOf(outcome))).toMatchObject({ ana: near(0.5), bo: near(0.5) });
  });

  test('keep apart names that would run together', () => {
    const entries = [job('1', { project: 'a/b', user: 'c' }), job('2', { project: 'a', user: 'b/c', cpu: 3 })];
    const both = { 'a/b': [0.25, 0.5], c: [0.25, 0.5], a: [0.75, 0.5], 'b/c': [0.75, 0.5] };
    expect(standings(resultsOf(run(entries, [topology(4)])))).toEqual(both);
  });
});

describe('on any trace', () => {
  const between = (min, max) => fc.integer({ min, max });
  const anyJob = fc.record({
    at: between(0, 300),
    duration: between(1, 200),
    runtime: between(1, 250),
    cpu: between(1, 4),
    count: between(1, 3),
    project: fc.constantFrom('p', 'q'),
    user: fc.constantFrom('ana', 'bo', '__proto__'),
  });
  const cases = fc.record({
    entries: fc.array(anyJob, { minLength: 1, maxLength: 25 }).map((all) => all.map((each, i) => job(`j${i}`, each))),
    cpus: fc.array(between(2, 6), { minLength: 1, maxLength: 3 }),
    algorithm: fc.constantFrom('fair-tree', 'multifactor'),
  });
  const holds = (check) =>
    fc.assert(
      fc.property(cases, ({ entries, cpus, algorithm }) =>
        check({ entries, cpus, replay: (all = entries) => run(all, [topology(...cpus), policy({ algorithm })]) }),
      ),
      { seed: 5, numRuns: 40 },
    );

  test('every job that could ever fit runs, for its time, within the capacity of its hosts', () =>
    holds(({ entries, cpus, replay }) => {
      const { runs } = replay();
      const fits = ({ count, resources }) =>
        count <= cpus.reduce((room, cpu) => room + Math.floor(cpu / resources.cpu), 0);
      expect(new Set(runs.map(({ job }) => job))).toEqual(new Set(entries.filter(fits)));
      for (const { job, startAt, endAt, hosts } of runs) {
        expect(startAt).toBeGreaterThanOrEqual(job.submitAt);
        expect([endAt - startAt, hosts.length]).toEqual([Math.min(job.runtimeMs, job.durationMs), job.count]);
      }
      const stays = runs.flatMap(({ job, startAt, endAt, hosts }) =>
        hosts.map((host) => ({ host, from: startAt, to: endAt, sizes: job.resources })),
      );
      expect(auditCapacity(new Map(cpus.map((cpu, i) => [`h${i}`, { cpu }])), stays).violations).toEqual([]);
    }));

  test('nothing that starts before the first early end depends on run times', () =>
    holds(({ entries, replay }) => {
      const { runs } = replay();
      const firstEarly = Math.min(
        ...runs.filter(({ job }) => job.runtimeMs < job.durationMs).map(({ endAt }) => endAt),
      );
      const before = (all) =>
        all.filter(({ startAt }) => startAt < firstEarly).map((r) => [r.job.id, r.startAt, r.hosts]);
      expect(before(replay(entries.map((each) => ({ ...each, runtimeMs: each.durationMs }))).runs)).toEqual(
        before(runs),
      );
    }));

  test('the schedule is the same each time, and wherever the clock begins', () =>
    holds(({ entries, replay }) => {
      const waits = ({ runs }) => runs.map(({ job, startAt, hosts }) => [job.id, startAt - job.submitAt, hosts]);
      const later = entries.map((each) => ({ ...each, submitAt: each.submitAt + 1_700_000_017_000 }));
      expect(waits(replay(later))).toEqual(waits(replay()));
    }));
});

test('a timeline gives each period the mean of what ran in it', () => {
  const runs = [
    { startAt: 105, endAt: 130, rate: 2 },
    { startAt: 130, endAt: 140, rate: 1 },
  ];
  expect(new Timeline({ from: 100, to: 140 }, 4).levels(runs, ({ rate }) => rate)).toEqual([1, 2, 2, 1]);
});

test('the yardstick, EASY, lets a job pass only where that cannot delay the first in line', () => {
  const entries = [
    job('running', { count: 2 }),
    job('first', { at: 1, count: 4 }),
    job('beside', { at: 2, duration: 500 }),
    job('too-long', { at: 3, duration: 500, runtime: 5 }),
    job('short', { at: 4, duration: 96, count: 2 }),
  ];
  expect(times({ runs: easyBackfill(entries, 5) })).toEqual({
    running: [0, 100],
    beside: [2, 502],
    short: [4, 100],
    first: [100, 200],
    'too-long': [200, 205],
  });
});
