import { describe, expect, test } from 'vitest';
import { demandsOf } from '../../../src/core/placement/demand.ts';
import { place } from '../../../src/core/placement/place.ts';
import { whyNot } from '../../../src/core/placement/refusal.ts';
import { groundOf, group, hostsOf, lab, regular } from './pools.ts';

describe('a refusal names the rule that binds, with the numbers', () => {
  test.for([
    ['no-hosts', group(1, 1, { within: ['empty'] }), 'there are 0 hosts in empty'],
    ['no-labelled-host', group(1, 1, { labels: { model: 'T4' } }), '0 hosts in the pool are labelled model=T4'],
    [
      'no-driver',
      group(1, 1),
      'its image has no entry for the driver of any host in the pool',
      { drivers: ['process'] },
    ],
    ['no-runner', group(1, 1), 'no runner is serving its hosts in the pool', { open: () => false }],
    ['no-room', group(1, 3, { within: ['b'] }), 'needs 3 cpu on one host in b; the most free on any is 2 cpu'],
    [
      'no-room',
      { resources: { cpu: 3, gpu: 1 } },
      'needs 3 cpu, 1 gpu on one host in the pool; none of 3 hosts has all of that free',
    ],
    ['no-room', group(3, 3), 'needs 3 × (3 cpu) in the pool; there is room for 2'],
    [
      'spread',
      group(3, 1, { spread: 'site' }),
      'needs 3 × (1 cpu) in the pool, each in its own site; there is room in 2',
    ],
    [
      'together',
      group(9, 1, { together: 'site' }),
      'needs 9 × (1 cpu) in the pool, all in one site; the best has room for 8',
    ],
    [
      'balance',
      group(6, 1, { balance: 'site' }),
      'needs 6 × (1 cpu) in the pool, as many in each site; b must take 3, and has room for 2',
    ],
    ['bounds', group(2, 4, { maxDelay: '1ms' }), 'there is no way to meet maxDelay 1ms; the least delay is 2ms'],
    ['bounds', group(50, '100m', { maxDelay: '1ms' }), 'there is no way to meet maxDelay 1ms; the least delay is 2ms'],
  ])('%s: %j', ([code, g, message, { drivers, open } = {}]) => {
    const [demands, ground] = [
      demandsOf({ groups: { g } }).map((demand) => ({ ...demand, drivers })),
      groundOf(lab, open),
    ];

    expect(place(demands, ground)).toBeUndefined();
    expect(whyNot(demands, ground)).toEqual([{ code, message: `group g: ${message}` }]);
  });

  const between = (rule) => ({ between: [{ groups: ['a', 'b'], ...rule }] });
  const inA = group(1, 3, { within: ['a'] });

  test.for([
    [
      'groups-compete',
      { groups: { a: group(60, '100m'), b: group(60, '100m') } },
      'each group fits alone, but there is no way to fit all (12 cpu) at once',
    ],
    [
      'between-groups',
      { groups: { a: inA, b: inA }, placement: between({ apart: 'site', maxDelay: '5ms' }) },
      'there is no way to meet apart site between a, b; it fits with apart host',
    ],
    [
      'between-groups',
      {
        groups: { a: inA, b: inA, c: group(1, 2) },
        placement: { chains: [{ groups: ['a', 'b', 'c'], maxDelay: '12ms' }] },
      },
      'there is no way to meet maxDelay 12ms along a → b → c; the least delay along a → b → c is 13ms',
    ],
  ])('%s: %j', ([code, spec, message]) => {
    expect(whyNot(demandsOf(spec), groundOf(lab))).toEqual([{ code, message }]);
  });
});

test('where two bounds conflict, a refusal gives the best of each under the other, proven among 10,000 hosts', () => {
  const ground = groundOf(regular([10, 25, 40], () => ({ availability: 0.999 }), { availability: 0.9998 }));
  const demands = demandsOf({ groups: { g: group(2, 1, { maxDelay: '10ms', minAvailability: '99.999%' }) } });

  expect(whyNot(demands, ground)[0].message).toBe(
    'group g: there is no way to meet maxDelay 10ms and minAvailability 99.999%; ' +
      'the least delay at 99.999% is 11.2ms; the best availability within 10ms is 99.97985%',
  );
});

test('a search that ran out of steps says so, and not that there is no way', () => {
  // No two of these fit on one host, which only trying every way shows.
  const groups = Object.fromEntries(Array.from({ length: 13 }, (_, i) => [`g${i}`, group(1, 6)]));

  expect(whyNot(demandsOf({ groups }), groundOf({ hosts: hostsOf(...Array(12).fill(10)) }))[0].message).toBe(
    'each group fits alone, but the search gave up without finding a way to fit all (78 cpu) at once, though there may be one',
  );
});

test('told how the search ended, whyNot does not run it again', () => {
  let looks = 0;
  const ground = groundOf({ hosts: hostsOf(4, 4, 4) }, () => ++looks);
  const demands = demandsOf({ groups: { a: group(2, 3), b: group(2, 3) } });
  const looksOf = (work) => {
    looks = 0;
    work();
    return looks;
  };

  const spared = looksOf(() => whyNot(demands, ground)) - looksOf(() => whyNot(demands, ground, 'impossible'));

  expect(spared).toBe(looksOf(() => place(demands, ground)));
});
