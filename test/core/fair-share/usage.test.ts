import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rank, standings } from '../../../src/core/fair-share/ranking.ts';
import { accrue, openAccount, ratesOf, refund } from '../../../src/core/fair-share/usage.ts';
import { policyOf } from '../../../src/model/kinds/policy.ts';
import { DAY, SECOND } from '../../../src/model/quantity.ts';
import { GiB, SEEDED } from '../trees.ts';

const account = (fields) => ({ ...openAccount('p', 'ana', 0), ...fields });
const near = ({ decayed, total }) => ({ decayed: expect.closeTo(decayed, 5), total: expect.closeTo(total, 5) });

test.for([
  ['usage halves with each half-life, and its total stays', { decayed: 80, total: 80 }, 30, { decayed: 10, total: 80 }],
  ['what a rate accrues decays from the start', { rate: 2 }, 10, { decayed: 10 / Math.LN2, total: 20 }],
  ['a steady rate levels off', { rate: 2 }, 1000, { decayed: 20 / Math.LN2, total: 2000 }],
  ['a clock that steps back changes nothing', { decayed: 5, rate: 1 }, -10, { decayed: 5, total: 0 }],
])('%s', ([, before, seconds, after]) => {
  expect(accrue(account(before), seconds * SECOND, 10 * SECOND)).toMatchObject(near(after));
});

const spans = fc.nat(DAY);
const halfLives = fc.integer({ min: SECOND, max: 30 * DAY });
const accounts = fc.record({ decayed: fc.nat(1e6), rate: fc.nat(100) }).map(account);

test('accruing in many steps gives what one step does', () => {
  const property = fc.property(accounts, fc.array(spans), halfLives, (start, steps, halfLifeMs) => {
    const stepped = steps.reduce((each, span) => accrue(each, each.at + span, halfLifeMs), start);

    expect(stepped).toMatchObject(near(accrue(start, stepped.at, halfLifeMs)));
  });
  fc.assert(property, SEEDED);
});

test('a refund leaves what stopping on time would have', () => {
  const property = fc.property(accounts, spans, spans, halfLives, (start, leaseMs, lateMs, halfLifeMs) => {
    const onTime = accrue({ ...accrue(start, leaseMs, halfLifeMs), rate: 0 }, leaseMs + lateMs, halfLifeMs);

    expect(refund(accrue(start, leaseMs + lateMs, halfLifeMs), start.rate, lateMs, halfLifeMs)).toMatchObject(
      near(onTime),
    );
  });
  fc.assert(property, SEEDED);
});

const holding = (amounts, speed = 1) => ({ host: { speed }, amounts });

test.for([
  [
    'without weights, a slice pays its largest share of the pool',
    [holding({ cpu: 1000, gpu: 1000 })],
    undefined,
    [0.5],
  ],
  [
    'one resource counts for all its instances',
    [holding({ cpu: 6000 }), holding({ cpu: 2000, gpu: 1000 })],
    undefined,
    [0.6, 0.2],
  ],
  [
    'weights are per cpu, GiB and unit',
    [holding({ cpu: 500, memory: 4 * GiB, gpu: 1000 })],
    { cpu: 1, memory: 0.25, gpu: 12 },
    [13.5],
  ],
  ['speed weighs cpu alone', [holding({ cpu: 1000, gpu: 1000 }, 2)], { cpu: 1, gpu: 1 }, [3]],
])('%s', ([, holdings, weights, rates]) => {
  expect(ratesOf(holdings, { cpu: 10_000, memory: 64 * GiB, gpu: 2000, disk: 0 }, weights)).toEqual(rates);
});

test('the queue sees the last ranking, decayed, what has run since, and the next six hours of leases', () => {
  const policy = policyOf();
  const WEEK = 7 * DAY;
  const accountsWith = (fields) => new Map([['p/ana', account({ decayed: 80, total: 80, ...fields })]]);
  const users = rank(new Map([['p', {}]]), accountsWith(), WEEK, policy);
  const usageWith = (fields) =>
    standings({ at: WEEK, users }, [...accountsWith(fields).values()], 2 * WEEK, WEEK)[0].usage;
  const running = { at: 2 * WEEK - 5000, rate: 1, instances: 1 };

  expect(users).toEqual([{ project: 'p', user: 'ana', usage: 40, total: 80, factor: 1 }]);
  expect(usageWith({ total: 83 })).toBe(20 + 3);
  expect(usageWith({ ...running, endsAt: 2 * WEEK + 60_000 })).toBe(20 + 5 + 60);
  expect(usageWith({ ...running, endsAt: 9 * WEEK })).toBe(20 + 5 + 6 * 3600);
});
