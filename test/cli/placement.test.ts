import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { spanOf } from '../../src/core/zones/figures.ts';
import { readTopology } from '../../src/import/formats.ts';
import { groundOf, group, placed } from '../core/placement/pools.ts';
import { Sandbox } from '../support/cli.ts';
import { outsideData } from '../support/outside.ts';

const box = new Sandbox();
afterAll(() => box.close());

const example = (name) => fileURLToPath(new URL(`../../examples/placement/${name}.yaml`, import.meta.url));
const onPool = (file, input) => box.run(['place', '-f', example('pool'), '-f', file, '--json'], { input });

test.for([
  ['first-that-fit', { nodes: ['a.slow', 'a.new', 'b.h1', 'b.h2'] }],
  ['three-sites', { nodes: ['a.new', 'b.h1', 'c.h1'] }],
  ['active-backup', { sip: ['a.new', 'b.h1'] }],
  ['chain', { firewall: ['a.new'], balancer: ['a.old'], server: ['b.h1'], backup: ['c.h1'] }],
])('the example %s is placed', async ([name, expected]) => {
  const { json } = await onPool(example(name));

  expect(Object.fromEntries(Object.entries(json.groups).map(([each, { hosts }]) => [each, hosts]))).toEqual(expected);
});

test('sites that no such bandwidth joins are refused, with the most that there is', async () => {
  const { code, json } = await onPool(
    '-',
    readFileSync(example('three-sites'), 'utf8').replace('[a, b, c]', '[a, b, d]'),
  );

  const message = 'group nodes: there is no way to meet minBandwidth 10Mbps; the most bandwidth is 5Mbps';
  expect([code, json.reasons]).toEqual([1, [{ code: 'bounds', message }]]);
});

test.for([
  ['[server, backup]', '[server, bakup]', /placement.between\[0\].groups\[1\]: unknown group "bakup"/],
  ['[server, backup]', '[server, server]', /group "server" is listed twice/],
  [', apart: site', '', /asks nothing of them/],
  ['apart: site', 'apart: rack', /placement.between\[0\].apart: unknown level "rack"/],
])('a rule between groups with %j changed to %j exits 2', async ([before, after, message]) => {
  const { code, stderr } = await onPool('-', readFileSync(example('chain'), 'utf8').replace(before, after));

  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test.for(['Geant2012', 'Garr201201'])(
  'pairs and triples are placed on %s down to the least delay there is',
  (name, context) => {
    const text = readFileSync(outsideData(`topologies/${name}.graphml`, context), 'utf8');
    const { spec } = readTopology(text, { hostResources: { cpu: 8 } });
    const ground = groundOf(spec);
    const delayOf = (...hosts) => spanOf(hosts).delayMs;
    const { hosts } = ground.room.tree;
    const pairs = hosts.flatMap((a, i) => hosts.slice(i + 1).map((b) => [a, b]));
    const triples = pairs.flatMap(([a, b]) => hosts.slice(b.from + 1).map((c) => [a, b, c]));

    for (const sets of [pairs, triples]) {
      const least = sets.reduce((best, set) => Math.min(best, delayOf(...set)), Number.POSITIVE_INFINITY);
      const within = (ms) => ({ groups: { g: group(sets[0].length, 1, { spread: 'site', maxDelay: `${ms}ms` }) } });
      expect(placed(within(least), ground).g.delayMs).toBeLessThanOrEqual(least * (1 + 1e-12));
    }
  },
);
