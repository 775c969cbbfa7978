import { describe, expect, test } from 'vitest';
import { demandsOf } from '../../../src/core/placement/demand.ts';
import { place } from '../../../src/core/placement/place.ts';
import { checkSeed, SHAPES } from './exactness.ts';
import { addressesOf, groundOf, group, hostsOf, lab, placed, regular, tally } from './pools.ts';

test.for(SHAPES.filter(({ hosts, counts }) => hosts * counts[0] < 100))(
  '$name: placed exactly when brute force can, by every rule, and so is a replacement',
  { timeout: 60_000 },
  (shape) => {
    const outcomes = Array.from({ length: 40 }, (_, seed) => checkSeed(shape, seed)).flat();

    expect(outcomes).toEqual(expect.arrayContaining(['placed', 'replaced', 'bounds']));
  },
);

test('groups that no order packs are placed by the search', () => {
  const ground = groundOf({ hosts: hostsOf(7, 7) });
  const demands = demandsOf({ groups: { a: group(2, 3), b: group(4, 2) } });

  expect(addressesOf(place(demands, ground))).toEqual([
    ['h0', 'h1'],
    ['h0', 'h0', 'h1', 'h1'],
  ]);
});

test('a large group goes first once others have crowded it out', () => {
  const demands = demandsOf({ groups: { a: group(50, 1), b: group(50, 1, { within: ['h0'] }) } });

  expect(addressesOf(place(demands, groundOf({ hosts: hostsOf(50, 50) })))).toEqual([
    Array(50).fill('h1'),
    Array(50).fill('h0'),
  ]);
});

test('10,000 instances spread within 1,000 zones look at each of their hosts once', () => {
  const zones = Array.from({ length: 2000 }, (_, i) => ({ name: `z${i}`, hosts: hostsOf(...Array(10).fill(2)) }));
  const within = zones.filter((_, i) => i % 2).map(({ name }) => name);
  let looks = 0;
  const ground = groundOf({ zones }, () => ++looks);

  const [hosts] = addressesOf(
    place(demandsOf({ groups: { a: group(10_000, 1, { within, spread: 'host' }) } }), ground),
  );

  expect([new Set(hosts).size, looks]).toEqual([10_000, 10_000]);
  expect(new Set(hosts.map((host) => host.split('.')[0]))).toEqual(new Set(within));
});

test.for([
  ['spread', { spread: 'site' }, 'a.h1', 'b.h0'],
  ['together', { together: 'site' }, 'b.h0', 'b.h0'],
  ['maxDelay', { maxDelay: '1ms' }, 'a.h1', 'a.h1'],
])('an added instance keeps %s with those already there', ([, rules, standing, expected]) => {
  const ground = groundOf(lab);
  const [demand] = demandsOf({ groups: { g: group(1, 1, rules) } });

  expect(addressesOf(place([{ ...demand, standing: [ground.room.tree.host(standing)] }], ground))).toEqual([
    [expected],
  ]);
});

test('where all must be up, an added instance joins the one that stands, since they then fail as one', () => {
  const ground = groundOf({ hosts: hostsOf(2, 2).map((host) => ({ ...host, availability: 0.9 })) });
  const [demand] = demandsOf({ groups: { g: group(2, 1, { need: 2, minAvailability: 0.9 }) } });

  expect(addressesOf(place([{ ...demand, count: 1, standing: [ground.room.tree.host('h1')] }], ground))).toEqual([
    ['h1'],
  ]);
});

test('a balanced group with a bound passes over the distant hosts of each site', () => {
  const topology = regular([2, 2, 2], (address) => (address.includes('r0') ? { delay: '2ms' } : {}));

  const { g } = placed({ groups: { g: group(2, 1, { balance: 'site', maxDelay: '12ms' }) } }, groundOf(topology));

  expect(g.zones).toEqual(['s0.r1', 's1.r1']);
});

describe('the active/backup rule', () => {
  const host = (name) => ({ name, delay: '1ms', availability: 0.95, resources: { cpu: 1 } });
  const zone = (name, ms, zones, hosts = []) => ({ name, delay: `${ms}ms`, zones, hosts: hosts.map(host) });
  const rack = (name, ms) => zone(name, ms, [], ['1', '2']);
  // After the paper's Figure 2: 1.2 and 1.3.2 are within 10 ms throughout, and 1.1 is not available enough.
  const figure2 = {
    zones: [
      zone('1', 0, [
        { ...zone('1', 9, [rack('1', 1), rack('2', 1), rack('3', 1), rack('4', 1)]), availability: 0.98 },
        zone('2', 9, [rack('1', 3), rack('2', 3), rack('3', 3)]),
        zone('3', 9, [zone('1', 8, [], ['1']), rack('2', 8)]),
      ]),
    ],
  };
  const pair = { groups: { g: group(2, 1, { maxDelay: '10ms', minAvailability: 0.99 }) } };
  const closing =
    (...zones) =>
    ({ address }) =>
      !zones.some((each) => `${address}.`.startsWith(`${each}.`));

  test.for([
    ['two children of the largest subtree that complies', [], ['1.2.1', '1.2.2']],
    ['another child where one refuses', ['1.2.2'], ['1.2.1', '1.2.3']],
    ['the next subtree where too few are left', ['1.2.1', '1.2.2', '1.2.3.1'], ['1.3.2.1', '1.3.2.2']],
  ])('it takes %s', ([, closed, zones]) => {
    expect(placed(pair, groundOf(figure2, closing(...closed))).g.zones).toEqual(zones);
  });

  test('where no whole subtree complies, it finds the one pair that does among 10,000 hosts', () => {
    const good = ['s7.r3.h11', 's7.r20.h5'];
    const topology = regular([10, 25, 40], (address) => ({ availability: good.includes(address) ? 0.999 : 0.9 }));

    const { g } = placed(
      { groups: { g: group(2, 1, { maxDelay: '2ms', minAvailability: 0.99999 }) } },
      groundOf(topology),
    );

    expect([g.hosts, g.zones]).toEqual([good, good]);
  });
});

describe('large groups', () => {
  const shaky = regular([10, 25, 40], () => ({ availability: 0.999 }), { availability: 0.9999 });

  test('5,003 instances are balanced over 10 sites', () => {
    const { g } = placed({ groups: { g: group(5003, 1, { balance: 'site' }) } }, groundOf(shaky));

    expect(tally(g.zones)).toEqual([501, 501, 501, ...Array(7).fill(500)]);
  });

  test.for([
    [12, 10, '99.999%', '20ms'],
    [12, 10, '99.98%', '2ms'],
    [100, 85, '99.999%', '20ms'],
    [1000, 950, '99.9%', '2ms'],
  ])('%i instances of which %i are up %s of the time, within %s', ([count, need, minAvailability, maxDelay]) => {
    const { g } = placed({ groups: { g: group(count, 1, { need, minAvailability, maxDelay }) } }, groundOf(shaky));

    expect(g.availability).toBeGreaterThanOrEqual(Number.parseFloat(minAvailability) / 100);
    expect(g.delayMs).toBeLessThanOrEqual(Number.parseFloat(maxDelay));
  });

  test('3,000 instances within a delay pass over the distant host that heads each rack', () => {
    const topology = regular([3, 25, 40], (address) => (address.endsWith('.h0') ? { delay: '3ms' } : {}));

    expect(placed({ groups: { g: group(3000, 1, { maxDelay: '2ms' }) } }, groundOf(topology)).g.delayMs).toBeCloseTo(
      1.2,
    );
  });

  test('two groups of 1,500 stay in different racks of the one site that has room for both', () => {
    const topology = regular([6, 25, 40], (address) => (address.startsWith('s4') ? {} : { resources: { cpu: 2 } }));
    const between = [{ groups: ['a', 'b'], apart: 'rack', maxDelay: '2ms' }];

    const { a, b } = placed(
      { groups: { a: group(1500, 1), b: group(1500, 1) }, placement: { between } },
      groundOf(topology),
    );

    expect(a.zones.filter((zone) => b.zones.includes(zone))).toEqual([]);
    expect([...a.hosts, ...b.hosts].filter((host) => !host.startsWith('s4.'))).toEqual([]);
  });
});
