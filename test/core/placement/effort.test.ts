import { expect, test } from 'vitest';
import { demandsOf } from '../../../src/core/placement/demand.ts';
import { attempt } from '../../../src/core/placement/place.ts';
import { whyNot } from '../../../src/core/placement/refusal.ts';
import { stalematesIn } from '../../../src/core/placement/stalemates.ts';
import { holds } from '../../../src/core/zones/tree.ts';
import { Pool, project, slice, topology } from '../scheduler/pool.ts';
import { groundOf, group, hostsOf, placed, regular } from './pools.ts';

test('a search leaps to the hosts with its labels', () => {
  let looks = 0;
  const labelsAt = (address) => ({
    get model() {
      looks++;
      return address.endsWith('.h7') ? 'A100' : 'T4';
    },
    owner: address.startsWith('s9.r9') ? 'us' : 'them',
  });
  const ground = groundOf(regular([10, 10, 10], (address) => ({ labels: labelsAt(address) })));
  const spec = { groups: { g: group(1, 1, { labels: { model: 'A100', owner: 'us' } }) } };
  placed(spec, ground);
  looks = 0;

  expect(placed(spec, ground).g.hosts).toEqual(['s9.r9.h7']);
  expect(looks).toBeLessThan(5);
});

test('a search leaps over a zone that is closed', () => {
  let looks = 0;
  const { room } = groundOf(
    regular([2, 10, 10], (address) => ({ resources: { cpu: 4, gpu: +address.endsWith('1') } })),
  );
  const closed = room.tree.zone('s0');
  const ground = { room, open: (host) => ++looks && !holds(closed, host), closedAround: () => closed };

  expect(placed({ groups: { g: group(1, 1) } }, ground).g.hosts).toEqual(['s1.r0.h0']);
  expect(looks).toBeLessThan(5);
});

/** On twelve hosts of 10 cpu, the search cannot prove that these do not fit. */
const thirteen = Object.fromEntries(Array.from({ length: 13 }, (_, i) => [`g${i}`, group(1, 6)]));

test.for([
  ['has more room', ({ room }, last) => room.take(last, { cpu: 10_000 }, -1), { cpu: 10_000 }],
  ['opens', (ground) => Object.assign(ground, { open: () => true }), undefined],
])('a search that gave up is run again only once a host %s', ([, improve, taken]) => {
  const demands = demandsOf({ groups: thirteen });
  const ground = groundOf({ hosts: hostsOf(...Array(13).fill(10)) }, ({ from }) => Boolean(taken) || from < 12);
  const { room } = ground;
  const [first, last] = [room.tree.hosts[0], room.tree.hosts[12]];
  if (taken) room.take(last, taken, 1);

  expect(attempt(demands, ground)).toBe('gave-up');
  room.take(first, { cpu: 1000 }, 1);
  expect([attempt(demands, ground), stalematesIn(room.tree).count]).toEqual(['gave-up', 1]);

  improve(ground, last);
  expect(attempt(demands, ground).size).toBe(13);
});

test('a refusal that comes upon what the search missed says where, and quotes no figure that meets the bound', () => {
  const demands = demandsOf({ groups: { g: group(2, 4, { within: ['s1'], maxDelay: '1ms' }) } });

  expect(whyNot(demands, groundOf(regular([2, 2, 2])), 'gave-up')[0].message).toMatch(
    /gave up .*; a longer search met it in s1\.r0, so try that as within$/,
  );
});

test("reserving and estimating for such a slice do not search again at every lease's end", () => {
  const pool = new Pool(topology(...Array(13).fill(10)), project('p'));
  const small = Array.from({ length: 60 }, (_, i) => slice(`s${i}`, { cpu: '10m', duration: `${10 + i}m` }));
  pool.settle(slice('long', { cpu: 10, duration: '5h' }));
  pool.settle(...small);
  pool.settle(slice('hard', { groups: thirteen }));

  expect(pool.explain('hard').reservedFrom).toMatch(/T05:00/);
  expect(stalematesIn(pool.state.tree).count).toBeLessThan(15);
});
