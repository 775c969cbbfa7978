import fc from 'fast-check';
import { expect, test } from 'vitest';
import { accrue } from '../../src/core/fair-share/usage.ts';
import { addDays, splitReading, splitSpan } from '../../src/core/usage/days.ts';
import { meter, openSpan } from '../../src/core/usage/meter.ts';
import { rowsOf, UsageReport } from '../../src/core/usage/report.ts';
import { DAY, HOUR } from '../../src/model/quantity.ts';
import { deleted, Pool, policy, project, renew, slice, topology, updated } from '../core/scheduler/pool.ts';

/** A pool whose cycles are metered, with one account. Its time starts on Thursday, 1 January 1970. */
function meteredPool() {
  const pool = new Pool(topology(8), policy({ weights: { cpu: 2 } }), project('p'));
  const commit = pool.commit.bind(pool);
  let days = {};
  pool.commit = (result) => {
    const { changes, readings = [] } = meter(pool.state, result.changes, pool.context.now);
    for (const reading of readings) days = addDays(days, splitReading(reading, pool.context.now));
    return commit({ ...result, changes });
  };
  pool.usage = (query = {}) => {
    const open = [...pool.state.accounts.values()].flatMap((account) => splitSpan(openSpan(account, pool.context.now)));
    return new UsageReport().add(rowsOf({ project: 'p', user: 'ana', days: addDays(days, open) }, query)).rows();
  };
  pool.cpuHours = (query) => Object.fromEntries(pool.usage(query).map(({ period, hours }) => [period, hours.cpu]));
  return pool;
}

test('a running lease counts up to now, and is cut at the ends of periods and ranges', () => {
  const pool = meteredPool();
  pool.at(29 * DAY + 18 * HOUR).settle(slice('a', { cpu: 2, duration: '9d' }));
  pool.at(32 * DAY + HOUR);

  expect(pool.usage()).toEqual([{ project: 'p', user: 'ana', slices: 1, hours: { cpu: 110 }, usage: 220 * 3600 }]);
  expect(pool.cpuHours({ period: 'month' })).toEqual({ '1970-01': 60, '1970-02': 50 });
  expect(pool.cpuHours({ period: 'week' })).toEqual({ '1970-01-26': 108, '1970-02-02': 2 });
  expect(pool.cpuHours({ period: 'day', from: '1970-01-31', to: '1970-02-01' })).toEqual({
    '1970-01-31': 48,
    '1970-02-01': 48,
  });
  expect(pool.cpuHours({ period: 'day', to: '1970-01' })).toEqual({ '1970-01-30': 12, '1970-01-31': 48 });
});

test('the days between the end of a lease and the cycle that learns of it stay empty', () => {
  const pool = meteredPool();
  pool.at(23 * HOUR).settle(slice('a', { duration: '3h' }));
  pool.at(5 * DAY).settle();

  expect(pool.cpuHours({ period: 'day' })).toEqual({ '1970-01-01': 1, '1970-01-02': 2 });
});

test('an undone attempt and a scaled group count for what they held, and the slice counts once', () => {
  const pool = meteredPool();
  const job = (count) => slice('a', { count, duration: '1d' });
  pool.take(job(2));
  pool.at(HOUR).settle(pool.report(() => ({ state: 'refused', reason: { code: 'no-room', message: '' } })));
  pool.at(2 * HOUR).settle(updated(job(5)));
  pool.at(3 * HOUR).settle({ ...updated(job(1)), generation: 3 });
  pool.at(4 * HOUR);

  expect(pool.slices.a.attempt).toBe(2);
  expect(pool.usage()).toMatchObject([{ slices: 1, hours: { cpu: 2 + 2 + 5 + 1 } }]);
});

test('a lease that began before the ledger had a meter is reported whole', () => {
  const pool = meteredPool();
  Pool.prototype.commit.call(pool, pool.decide([slice('a', { cpu: 3 })]));
  pool.settle();
  pool.at(DAY).settle();

  expect(pool.usage()).toMatchObject([{ hours: { cpu: 3 } }]);
});

test("whatever happens, the report sums to the account's total, and no day has more than the pool", () => {
  const step = fc.record({
    deed: fc.constantFrom('apply', 'apply', 'delete', 'renew', 'wait'),
    name: fc.constantFrom('a', 'b', 'c'),
    count: fc.integer({ min: 1, max: 5 }),
    ms: fc.integer({ min: 1, max: 2 * DAY }),
  });
  fc.assert(
    fc.property(fc.array(step, { minLength: 5, maxLength: 25 }), (steps) => {
      const pool = meteredPool();
      for (const [i, { deed, name, count, ms }] of steps.entries()) {
        const live = [...pool.state.slices.keys()].find((uid) => uid.startsWith(name));
        const job = slice(live ?? name + i, { count, duration: '50h' });
        const inputs = live
          ? { apply: [updated(job)], delete: [deleted(job)], renew: [renew(live, ms + 1000)] }
          : { apply: [job] };
        pool.at(pool.context.now + ms).settle(...(inputs[deed] ?? []));
      }
      const account = pool.state.accounts.get('p/ana');
      const total = account ? accrue(account, pool.context.now, DAY).total : 0;
      const [{ usage = 0, hours = { cpu: 0 } } = {}] = pool.usage();

      expect([usage, hours.cpu * 7200]).toEqual([expect.closeTo(total, 4), expect.closeTo(total, 4)]);
      expect(Math.max(...Object.values(pool.cpuHours({ period: 'day' })).filter(Boolean))).toBeLessThanOrEqual(8 * 24);
    }),
    { seed: 1, numRuns: 40 },
  );
});
