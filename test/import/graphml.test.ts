import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fillAvailability } from '../../src/import/availability.ts';
import { distinctNames } from '../../src/import/names.ts';
import * as field from '../../src/model/fields.ts';
import { faultOf, imported } from './support.ts';

const data = (values) =>
  Object.entries(values)
    .map(([key, value]) => `<data key="k-${key}">${value}</data>`)
    .join('');
const node = (id, values = {}) => `<node id="${id}">${data(values)}</node>`;
const edge = (a, b, values = {}) => `<edge source="${a}" target="${b}">${data(values)}</edge>`;

/** The first element is on line 2. */
function graph(elements, edgedefault = 'undirected') {
  const body = elements.join('\n');
  const names = new Set([...body.matchAll(/"k-(\w+)"/g)].map(([, name]) => name));
  const keys = [...names].map((name) => `<key id="k-${name}" attr.name="${name}"/>`).join('');
  return `<graphml>${keys}<graph edgedefault="${edgedefault}">\n${body}\n</graph></graphml>`;
}

// A degree of the equator is 111.195 km.
const onEquator = (id, Longitude) => node(id, { Latitude: 0, Longitude });
const [A, B, C] = [onEquator('a', 10), onEquator('b', 28), onEquator('c', 46)];

test('a node is a site with one host, and a link takes the time of light in fibre', () => {
  const text = graph([A, B, edge('a', 'b', { LinkSpeedRaw: '2500000000.0' })]);
  const hosts = [{ name: 'h1', resources: { cpu: 8 } }];
  expect(imported(text, { hostResources: { cpu: 8 } }).spec).toEqual({
    levels: ['site'],
    zones: [
      { name: 'a', hosts },
      { name: 'b', hosts },
    ],
    links: [{ between: ['a', 'b'], delay: '10.008ms', bandwidth: '2.5Gbps' }],
  });
});

test('the way across the date line is the short one', () => {
  const { between } = imported(graph([onEquator('a', 171), onEquator('b', -171), edge('a', 'b')]));
  expect(between('a.h1', 'b.h1').delayMs).toBe(10.008);
});

test.each([{}, { Latitude: 0, Longitude: 0 }, { Latitude: 'nan', Longitude: 'None' }, { Latitude: 5 }])(
  'a node at %o is no short cut',
  (values) => {
    const text = graph([A, B, C, node('x', values), edge('a', 'b'), edge('b', 'c'), edge('a', 'x'), edge('x', 'c')]);
    const { between, notes } = imported(text);
    expect(between('a.h1', 'c.h1').delayMs).toBeCloseTo(20.016, 9);
    expect(between('a.h1', 'x.h1').delayMs).toBe(100);
    expect(notes).toContain('Nodes without coordinates: x.');
    expect(imported(text, { unknownDelay: '15ms' }).between('a.h1', 'x.h1').delayMs).toBe(15);
  },
);

test('sites of different parts are out of reach of each other, and those of one part are not', () => {
  const parts = [A, B, C, onEquator('d', 64), onEquator('e', 64), edge('a', 'b'), edge('c', 'd')];
  const { between, notes } = imported(graph(parts));
  for (const pair of ['ac', 'be', 'de']) {
    const { delayMs, bitsPerSecond } = between(...[...pair].map((site) => `${site}.h1`));
    expect([delayMs >= 3_600_000, bitsPerSecond]).toEqual([true, 0]);
  }
  expect(between('c.h1', 'd.h1')).toMatchObject({ delayMs: 10.008, bitsPerSecond: Number.POSITIVE_INFINITY });
  expect(notes).toMatch(/not connected.*: c, d, e\./);
});

test('of parallel links the widest known one counts, and self-loops go', () => {
  const speeds = [{ bandwidth: '1Gbps' }, {}, { bandwidth: '10 Gbps' }].map((values) => edge('a', 'b', values));
  const { spec, notes } = imported(graph([A, B, ...speeds, edge('b', 'a'), edge('b', 'b')]));
  expect(spec.links).toEqual([{ between: ['a', 'b'], delay: '10.008ms', bandwidth: '10Gbps' }]);
  expect(notes).toMatch(/Parallel.*: a – b\.\nSelf-loops.*: b\./);
});

test('of two directions the worse counts', () => {
  const ways = [edge('a', 'b', { delay: '3ms', bw: '1Gbps' }), edge('b', 'a', { delay: '4ms', bw: '2Gbps' })];
  expect(imported(graph([A, B, ...ways], 'directed')).spec.links).toMatchObject([{ delay: '4ms', bandwidth: '1Gbps' }]);
});

test.each([
  [{ LinkSpeed: 155, LinkSpeedUnits: 'M' }, {}, { bandwidth: '155Mbps' }],
  [{ LinkType: 'OC-192' }, {}, { bandwidth: '9.95328Gbps' }],
  [{ capacity_mbps: 40, latency_ms: 12.5 }, {}, { bandwidth: '40Mbps', delay: '12.5ms' }],
  [{ weight: 700 }, { columns: ['weight=delay:us'] }, { delay: '0.7ms' }],
  [{}, { unknownBandwidth: '1Mbps' }, { bandwidth: '1Mbps' }],
])('an edge with %o and %o is %o', (values, options, link) => {
  expect(imported(graph([A, B, edge('a', 'b', values)]), options).spec.links).toMatchObject([link]);
});

test('labels become names of their own, and one that is a name already keeps it', () => {
  const labels = ['New York', 'PD', 'PD', 'PD-2', 'St. Gallen', '???', 'Zürich', 'None', '1.10'];
  const { spec, notes } = imported(graph(labels.map((label, i) => node(`n${i}`, { label }))));
  expect(spec.zones.map(({ name }) => name).join(' ')).toBe('New-York PD PD-3 PD-2 St-Gallen site Zürich n7 1-10');
  expect(notes).toContain('"PD" → PD-3');
});

test('any labels give valid, distinct names', () => {
  const label = fc.oneof(fc.string({ unit: 'binary', maxLength: 80, size: 'max' }), fc.stringMatching(/^a(-[23])?$/));
  fc.assert(
    fc.property(fc.array(label), (labels) => {
      const names = distinctNames(labels, 'site').map((name) => field.name.parse(name));
      expect(new Set(names).size).toBe(labels.length);
    }),
    { seed: 1 },
  );
});

test("a node's own availability outranks the flag's", () => {
  const { spec } = imported(graph([node('a', { availability: '99%' }), node('b')]));
  fillAvailability(spec, undefined, '99.9%');
  fillAvailability(spec, 'host', '98%');
  expect(spec.zones.map(({ availability, hosts }) => [availability, hosts[0].availability])).toEqual([
    ['99%', '98%'],
    ['99.9%', '98%'],
  ]);
  expect(() => fillAvailability(spec, 'rack', 1)).toThrow('unknown level "rack" (known: site, host)');
});

describe('the dialect of', () => {
  test('yEd, with labels in drawings and nodes in groups', () => {
    const drawn = (text) =>
      `<data key="d6"><y:ShapeNode><y:NodeLabel>${text}<y:LabelModel/></y:NodeLabel></y:ShapeNode></data>`;
    const { addresses } = imported(`<graphml xmlns:y="http://www.yworks.com/xml/graphml">
      <key for="node" id="d6" yfiles.type="nodegraphics"/>
      <graph><node id="n0">${drawn('Italy')}<graph><node id="n0::n0">${drawn('Padua')}</node></graph></node>
      <node id="n1">${drawn('Lyon\n  Nord')}</node><edge source="n0::n0" target="n1"/></graph></graphml>`);
    expect(addresses).toEqual(['Lyon-Nord.h1', 'Padua.h1']);
  });

  test('Gephi, with one id for two keys, and positions that are no coordinates', () => {
    const { spec } = imported(`<graphml><key id="label" for="node" attr.name="label"/>
      <key id="label" for="edge" attr.name="delay"/><key id="x" for="node" attr.name="x"/>
      <key id="bw" for="edge"><default>1Gbps</default></key>
      <graph><node id="0"><data key="label">A</data><data key="x">-412.5</data></node><node id="1"/>
      <edge source="0" target="1"><data key="label">2ms</data></edge></graph></graphml>`);
    expect(spec.links).toEqual([{ between: ['A', '1'], delay: '2ms', bandwidth: '1Gbps' }]);
  });
});

test.each([
  ['an edge to nowhere', [A, edge('a', 'z')], /^3: target: there is no node "z"/],
  ['one id twice', [A, A], /^3: node: the id "a" is used twice/],
  ['a latitude off the globe', [A, node('b', { lat: 91, lon: 0 })], /^3: lat: node b has "91"/],
  ['a delay without a unit', [A, B, edge('a', 'b', { delay: 5 })], /^4: delay: 5 is missing.*"delay=delay:ms"/],
  ['a negative delay', [A, B, edge('a', 'b', { delay: '-5ms' })], /^4: delay: "-5ms" is negative/],
  ['an open element', [A, '<node id="b">'], /^4: : it is not well-formed XML/],
  ['no nodes', [], /it has no nodes/],
])('%s is refused with its line', (_title, elements, fault) => {
  expect(faultOf(graph(elements))).toMatch(fault);
});
