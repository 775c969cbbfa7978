import fc from 'fast-check';
import { expect, test } from 'vitest';
import { disclose } from '../../../src/core/attestation/evidence.ts';
import { figuresOf } from '../../../src/core/zones/figures.ts';
import { ZoneTree } from '../../../src/core/zones/tree.ts';
import { topologySpec } from '../../../src/model/kinds/topology.ts';
import { Pool, project, slice, topology, updated } from '../scheduler/pool.ts';
import { hostAddresses, plainFigures, SEEDED, topologies } from '../trees.ts';

const BOUNDS = { maxDelay: '1s', minAvailability: 0.1 };

function disclosed(spec, hosts, placement) {
  const instances = hosts.map((host, index) => ({ group: 'g', index, host }));
  return JSON.parse(JSON.stringify(disclose({ groups: { g: { placement } } }, instances, new ZoneTree(spec))));
}

const placements = topologies.chain((spec) =>
  fc.tuple(fc.constant(spec), fc.array(fc.constantFrom(...hostAddresses(spec)), { minLength: 1, maxLength: 4 })),
);

test('what is disclosed gives the figures of the real hosts', () => {
  fc.assert(
    fc.property(placements, ([spec, hosts]) => {
      const { topology, instances } = disclosed(spec, hosts, BOUNDS);
      const tree = new ZoneTree(topologySpec.parse(topology));
      const shown = instances.map(({ host }) => tree.host(host));
      const { availability, ...path } = plainFigures(spec, hosts, 1);
      expect(figuresOf(shown, 1)).toEqual({ ...path, availability: expect.closeTo(availability, 12) });
      expect(tree.hosts).toHaveLength(new Set(hosts).size);
    }),
    SEEDED,
  );
});

test('what is disclosed does not depend on any name, so it cannot give one away', () => {
  const renamed = (value) =>
    JSON.parse(JSON.stringify(value).replace(/\b([srh])(\d)\b/g, (_, a, n) => `${9 - n}${a}x`));
  fc.assert(
    fc.property(placements, ([spec, hosts]) => {
      const input = [spec, hosts, { ...BOUNDS, within: ['s0', hosts[0]], labels: { colour: 'red' } }];
      expect(disclosed(...renamed(input))).toEqual(disclosed(...input));
    }),
    SEEDED,
  );
});

const site = (name) => ({
  name,
  availability: 0.9,
  hosts: [
    { name: 'h', hostname: `${name}.example.org`, resources: { cpu: 1 }, labels: { model: 'A100', tenant: 'x' } },
  ],
});
const link = (a, b, ms) => ({ between: [a, b], delay: `${ms}ms` });
const RING = {
  levels: ['site'],
  zones: ['a', 'b', 'c', 'd'].map(site),
  links: [link('a', 'b', 1), link('b', 'c', 2), link('c', 'd', 3), link('d', 'a', 4)],
};

test('of other zones, only those on the way are shown, and only as ends of links', () => {
  const { topology } = disclosed(RING, ['a.h', 'c.h'], BOUNDS);
  expect(topology.zones[2]).toEqual({ name: 'zone_3' });
  expect(topology.zones).toHaveLength(3);
  expect(topology.links).toEqual([link('zone_2', 'zone_3', 2), link('zone_1', 'zone_3', 1)]);
});

test('what no rule asks about is not shown', () => {
  const { topology, rules } = disclosed(RING, ['c.h'], { within: ['a', 'c'], labels: { model: 'A100' } });
  const host = { name: 'host_1', resources: {}, labels: { model: 'A100' } };
  expect(topology).toEqual({ levels: ['site'], zones: [{ name: 'zone_1', hosts: [host] }] });
  expect(rules.groups.g.placement.within).toEqual(['zone_1']);
});

test('a grant and a growth each leave evidence in their entry, and none in the pool', () => {
  const pool = new Pool(topology(1, 1, 1), project('p'), slice('s', { count: 2 }));
  pool.take(updated(slice('s', { count: 3 })));
  const evidence = pool.ledger.flat().flatMap((change) => change.evidence ?? []);
  expect(evidence.map(({ cause, serial, instances }) => [cause, serial, instances.length])).toEqual([
    ['grant', 0, 2],
    ['growth', 2, 3],
  ]);
  expect(JSON.stringify(pool.state.snapshot())).not.toContain('host_1');
});
