import { expect, test } from 'vitest';
import { statusOf } from '../../../src/core/tickets/status.ts';
import { slice, updated } from './pool.ts';
import { drain, Sites, sites } from './sites.ts';

const labelled = (model) => ({ hosts: [{ name: 'h', resources: { cpu: 2 }, labels: { model } }] });
const GOOD = { a: labelled('x'), b: labelled('x'), c: labelled('x') };
const RULES = {
  spread: 'site',
  labels: { model: 'x' },
  maxDelay: '10ms',
  minBandwidth: '1Gbps',
  minAvailability: '99%',
  need: 2,
};
const changed = (a) => updated(sites({ ...GOOD, a: { ...GOOD.a, ...a } }));

function running() {
  const pool = new Sites(GOOD);
  pool.settle(slice('s', { count: 2, restart: 'always', placement: { ...RULES, within: ['a', 'b', 'c'] } }));
  expect(pool.hosts('s')).toEqual(['a.h', 'b.h']);
  return pool;
}

test.for([
  [{ delay: '12ms' }, 'main: maxDelay 10ms no longer holds; it is now 12ms'],
  [{ bandwidth: '100Mbps' }, 'main: minBandwidth 1Gbps no longer holds; it is now 100Mbps'],
  [{ availability: 0.9 }, 'main: minAvailability 99% no longer holds; it is now 90%'],
  [labelled('y'), 'main: labels model=x no longer holds'],
])('a Topology with %j is accepted, and the slice says what it broke until that is undone', ([change, message]) => {
  const pool = running();

  expect(pool.take(changed(change)).refusal).toBeUndefined();
  expect(statusOf(pool.slices.s)).toMatchObject({
    phase: 'Running',
    reason: { code: 'rules-broken', message },
    breach: message,
  });

  pool.take(changed({}));
  expect([pool.status('s'), pool.slices.s.breach]).toEqual(['Running: running', undefined]);
});

test('so is one without the level that a rule names', () => {
  const pool = running();
  const input = changed({});
  input.document.spec.levels = ['city'];

  pool.take(input);

  expect(pool.slices.s.reason).toEqual({
    code: 'rules-broken',
    message: expect.stringContaining('unknown level "site"'),
  });
});

test('a change that breaks nothing writes no slice', () => {
  const pool = running();

  pool.take(updated(sites({ a: { ...GOOD.a, delay: '10ms' }, b: GOOD.b })));

  expect(pool.ledger.at(-1).map(({ type }) => type)).toEqual(['topology']);
});

test('draining the host at fault moves the instance to where the rules hold', () => {
  const pool = running();
  pool.take(changed({ delay: '12ms' }));

  pool.settle(drain('a'));

  expect([pool.status('s'), pool.slices.s.breach, pool.hosts('s')]).toEqual([
    'Running: running',
    undefined,
    ['b.h', 'c.h'],
  ]);
});
