import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextLookAt } from '../../../src/core/scheduler/sites/runners.ts';
import { ticketSetsOf } from '../../../src/core/tickets/ticket-sets.ts';
import { MINUTE, SECOND } from '../../../src/model/quantity.ts';
import { policy, slice, updated } from './pool.ts';
import { drain, Sites, uncordon } from './sites.ts';

const group = (options) => slice('s', { count: 2, active: 1, placement: { spread: 'site' }, ...options });

function running(options) {
  const pool = new Sites({ a: {}, b: {}, c: {} });
  pool.settle(group(options));
  return pool;
}

const actives = (pool) =>
  pool.slices.s.instances.flatMap(({ host, promotion }) => (promotion ? [`${host} ${promotion.term}`] : []));

test('the first that is ready is active, and its ticket says so', () => {
  const pool = running();

  expect(pool.seats()).toEqual(['0 a.h Running active 1', '1 b.h Running backup']);
  expect(ticketSetsOf('lab', pool.slices.s, 0).map(({ tickets }) => tickets[0].instances[0].promotion)).toEqual([
    { term: 1, candidacy: 'first 0' },
    undefined,
  ]);
});

test.for([
  ['exits', { state: 'ended', exited: true, exitCode: 0 }, 'b.h 2'],
  ['fails', { state: 'ended', exited: true, exitCode: 1 }, 'b.h 2'],
  ['waits to restart', { state: 'running' }, 'b.h 2'],
  ['has restarted already', { state: 'running', restarts: 1, candidacy: 'second' }, 'b.h 2'],
  ['only had a break in contact', { state: 'running', candidacy: 'second' }, 'a.h 2'],
])('when the active one %s, the role is filled', ([, statement, active]) => {
  const pool = running();

  pool.take(pool.from('a', () => statement));

  expect(actives(pool)).toEqual([active]);
});

test('a cut-off site loses the role after failoverAfter, and does not get it back on its return', () => {
  const pool = running().cut('a');

  expect(actives(pool.wait(15 * SECOND - 1))).toEqual(['a.h 1']);
  expect([actives(pool.wait(1)), pool.status('s')]).toEqual([['b.h 2'], 'Running: degraded']);

  expect(pool.mend('a').seats()).toEqual(['0 a.h Running backup', '1 b.h Running active 2']);
  expect(pool.status('s')).toBe('Running: running');
});

test('only runners with roles are looked at early, by the time that their slice was granted under', () => {
  const pool = running();
  pool.take(policy({ failoverAfter: '1s' }));

  const looks = ['a', 'c'].map((id) => nextLookAt(pool.state, pool.state.runners.get(id), 0, 0));

  expect(looks).toEqual([15 * SECOND, 3 * MINUTE]);
});

test('an active one that is moved keeps its role until its runner has stood it down', () => {
  const pool = running();
  pool.take(drain('a'));

  pool.take(pool.from('c', () => ({ state: 'running', startedAt: 0, candidacy: 'new' })));
  expect([pool.slices.s.instances[0].phase, actives(pool)]).toEqual(['Ending', ['a.h 1']]);

  pool.take(pool.from('a', () => ({ state: 'running' })));
  expect(actives(pool)).toEqual(['c.h 2']);
});

test('active cannot change once it is granted', () => {
  expect(running().take(updated(group({ active: 2 }))).refusal.code).toBe('fixed-by-grant');
});

test('through any history, no more are active than asked, no term comes twice, and in the end all roles are filled', () => {
  const site = fc.constantFrom('a', 'b', 'c', 'd');
  const steps = {
    cut: (pool, name) => pool.away.has(name) || pool.cut(name),
    mend: (pool, name) => pool.mend(name),
    blink: (pool) => pool.wait(20 * SECOND),
    linger: (pool) => pool.wait(6 * MINUTE),
    drain: (pool, name) => pool.take(drain(name)),
    uncordon: (pool, name) => pool.take(uncordon(name)),
    restart: (pool, name) =>
      pool.away.has(name) ||
      pool.take(
        pool.from(name, () => ({
          state: 'running',
          startedAt: 0,
          restarts: pool.context.seq,
          candidacy: `${pool.context.seq}`,
        })),
      ),
  };
  const histories = fc.array(fc.tuple(fc.constantFrom(...Object.keys(steps)), site), { maxLength: 30, size: 'max' });
  fc.assert(
    fc.property(histories, (history) => {
      const pool = new Sites({ a: {}, b: {}, c: {}, d: {} });
      pool.settle(group({ count: 3, active: 2, duration: '1d' }));
      for (const [step, name] of history) steps[step](pool, name);
      for (const name of pool.names) pool.mend(name).settle(uncordon(name));

      const holders = new Map();
      for (const { slice } of pool.ledger.flat().filter((change) => change.slice)) {
        const promoted = slice.instances.filter(({ promotion }) => promotion);
        expect(promoted.length).toBeLessThanOrEqual(2);
        for (const { promotion, serial } of promoted) {
          expect(holders.get(promotion.term) ?? serial).toBe(serial);
          holders.set(promotion.term, serial);
        }
      }
      expect([pool.status('s'), actives(pool).length, new Set(pool.hosts('s')).size]).toEqual([
        'Running: running',
        2,
        3,
      ]);
      expect(pool.slices.s.instances.map(({ index }) => index).sort()).toEqual([0, 1, 2]);
    }),
    { seed: 6, numRuns: 80 },
  );
});
