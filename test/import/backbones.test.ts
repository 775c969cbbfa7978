import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { groundOf, group, placed } from '../core/placement/pools.ts';
import { Sandbox } from '../support/cli.ts';
import { outsideData } from '../support/outside.ts';

const sandbox = new Sandbox();
afterAll(() => sandbox.close());

/** Delays between the nodes of a Topology Zoo file, in its order, sharing no code or formula with the product. */
function shortestDelays(xml) {
  const keyOf = (name) => new RegExp(`attr.name="${name}"[^>]*id="(\\w+)"`).exec(xml)[1];
  const points = [...xml.matchAll(/<node id.*?<\/node>/gs)].map(([node]) => {
    const [lat, lon] = ['Latitude', 'Longitude'].map(
      (name) => (Number(new RegExp(`"${keyOf(name)}">([^<]+)`).exec(node)?.[1]) * Math.PI) / 180,
    );
    return [Math.cos(lat) * Math.cos(lon), Math.cos(lat) * Math.sin(lon), Math.sin(lat)];
  });
  const delays = points.map((_, i) => points.map((_, j) => (i === j ? 0 : Number.POSITIVE_INFINITY)));
  for (const [, a, b] of xml.matchAll(/<edge source="(\d+)" target="(\d+)"/g)) {
    const chord = Math.hypot(...points[a].map((x, axis) => x - points[b][axis]));
    delays[a][b] = delays[b][a] = Number.isNaN(chord) ? 100 : (2 * Math.asin(chord / 2) * 6371) / 200;
  }
  for (const k of points.keys())
    for (const row of delays) for (const j of points.keys()) row[j] = Math.min(row[j], row[k] + delays[k][j]);
  return delays;
}

const subsets = (items, size) =>
  size === 0 ? [[]] : items.flatMap((item, i) => subsets(items.slice(i + 1), size - 1).map((rest) => [item, ...rest]));

// `among` keeps out the sites that share a building, which any bound would let through.
test.for([
  { file: 'Geant2012', sites: 40 },
  { file: 'Garr201201', sites: 61, among: /^([A-Z]{2}|GEANT.*)$/ },
])('pairs and triples on $file are placed just within the least delay, and not just under it', async (row, context) => {
  const { file, sites, among = /./ } = row;
  const path = outsideData(`topologies/${file}.graphml`, context);
  const { json: topology } = await sandbox.run(['import', path, '--availability', '99.9%', '--json']);
  const names = topology.spec.zones.map(({ name }) => name);
  expect(names).toHaveLength(sites);

  const delays = shortestDelays(readFileSync(path, 'utf8'));
  const spanOf = (some) => Math.max(...subsets(some, 2).map(([a, b]) => delays[names.indexOf(a)][names.indexOf(b)]));
  const within = names.filter((name) => among.test(name));
  for (const count of [2, 3]) {
    const least = subsets(within, count).reduce((best, some) => Math.min(best, spanOf(some)), Number.POSITIVE_INFINITY);
    const place = (ms) => {
      const placement = { within, maxDelay: `${ms}ms`, minAvailability: count === 2 ? '99.999%' : '99.99999%' };
      return placed({ groups: { g: group(count, 1, placement) } }, groundOf(topology.spec)).g;
    };

    // Each link is rounded up to a microsecond.
    const [tight, loose] = [place(least + 0.005), place(10)];
    for (const { hosts, delayMs, availability } of [tight, loose]) {
      expect(delayMs).toBeCloseTo(spanOf(hosts.map((host) => host.replace('.h1', ''))), 2);
      expect(availability).toBeCloseTo(1 - 0.001 ** count, 12);
    }
    expect(tight.delayMs).toBeLessThanOrEqual(least + 0.005);
    expect(loose.delayMs).toBeLessThanOrEqual(10);
    expect(() => place(least - 0.001)).toThrow('there is no way');
    await context.annotate(`${tight.hosts}: ${tight.delayMs} ms; independently ${least} ms`);
  }
});

test("a site's topology.conf gives its ten nodes under four leaves", async (context) => {
  const path = outsideData('topologies/nstda-tara.topology.conf', context);
  const { json } = await sandbox.run(['import', path, '--json']);
  expect(json.spec.zones[0].zones.map(({ name, hosts }) => [name, hosts.length, hosts[0].name])).toEqual([
    ['s0', 4, 'tara-c-001'],
    ['s1', 2, 'tara-c-005'],
    ['s2', 2, 'tara-m-001'],
    ['s3', 2, 'tara-dgx1-001'],
  ]);
});
