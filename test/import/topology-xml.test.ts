import { afterAll, expect, test } from 'vitest';
import { Sandbox } from '../support/cli.ts';
import { faultOf, imported } from './support.ts';

const XML = `<?xml version="1.0"?>
<topology name="lab" levels="site rack">
  <zone name="1" availability="99.99%" delay="2ms">
    <zone name="007">
      <host name="h1"
            speed="1.2">
        <resources cpu="24" memory="48Gi"/>
        <resource name="example.org/fpga" value="1"/>
        <labels model="R&amp;D"/>
      </host>
    </zone>
  </zone>
  <zone name="lyon"><host name="h1"><resources cpu="8"/></host></zone>
  <link between="1 lyon" delay="9ms"/>
</topology>`;

const sandbox = new Sandbox();
afterAll(() => sandbox.close());

test('XML mirrors the Topology document', () => {
  const resources = { cpu: 24, memory: '48Gi', 'example.org/fpga': 1 };
  const rack = { name: '007', hosts: [{ name: 'h1', speed: 1.2, resources, labels: { model: 'R&D' } }] };
  expect(imported(XML).spec).toEqual({
    levels: ['site', 'rack'],
    zones: [
      { name: '1', availability: '99.99%', delay: '2ms', zones: [rack] },
      { name: 'lyon', hosts: [{ name: 'h1', resources: { cpu: 8 } }] },
    ],
    links: [{ between: ['1', 'lyon'], delay: '9ms' }],
  });
});

test('--host-resources fills what a host leaves out', () => {
  const { spec } = imported(XML, { hostResources: { cpu: 1, memory: '2Gi' } });
  expect(spec.zones[1].hosts[0].resources).toEqual({ cpu: 8, memory: '2Gi' });
});

test.each([
  [
    'memory="48Gi"',
    'memory="48"',
    /^7: spec.zones\[0\].zones\[0\].hosts\[0\].resources.memory: 48 is missing its unit/,
  ],
  ['value="1"', 'value="x"', /^8: .*fpga: "x" is not a quantity/],
  ['speed=', 'sped=', /^6: .*sped: unknown field/],
  ['"1 lyon"', '"1 paris"', /^14: spec.links\[0\].between\[1\]: unknown zone "paris"/],
  ['<labels ', '<tags ', /^9: tags: unknown element in <host>/],
  ['example.org/fpga', 'cpu', /^8: cpu: is given twice/],
  ['<resources cpu="8"/>', '8 cpus', /^13: host: holds text/],
  ['R&amp;D', 'R&D', /^9: : it is not well-formed XML/],
])('%s written as %s is refused with its line', (good, bad, fault) => {
  expect(faultOf(XML.replace(good, bad))).toMatch(fault);
  expect(faultOf(XML.replace(good, bad).replaceAll('\n', '\r\n'))).toMatch(fault);
});

test.each([
  ['its own', '"padua"'],
  ['a file', `SYSTEM "file://${sandbox.folder}/${sandbox.write('name.txt', 'padua')}"`],
])('an entity of %s is not expanded', (_title, definition) => {
  const text = `<!DOCTYPE topology [<!ENTITY e ${definition}>]>\n<topology><zone name="&e;"/></topology>`;
  expect(faultOf(text)).toMatch(/^2: : .*entities are not expanded/);
});

test.each([
  [100, /nested more than 48 deep/],
  [50_000, /nested more than 48 deep/],
  [1_000_000, /more than 1,000,000 elements/],
])('zones nested %d deep are refused', (depth, fault) => {
  expect(faultOf(`<topology>${'<zone>'.repeat(depth)}${'</zone>'.repeat(depth)}</topology>`)).toMatch(fault);
});

test('-f takes XML beside YAML, and says where it is wrong', async () => {
  sandbox.write('lab.xml', XML);
  const spec = '{ groups: { a: { placement: { within: [lyon] } } } }';
  sandbox.write('s.yaml', `{ apiVersion: fairslice/v1, kind: Slice, metadata: { name: s }, spec: ${spec} }`);
  expect((await sandbox.run(['place', '-f', '.', '--json'])).json.groups.a.hosts).toEqual(['lyon.h1']);
  const { code, json } = await sandbox.run(['validate', '-f', '-', '--json'], { input: XML.replace('9ms', '9') });
  expect([code, json.errors]).toMatchObject([2, [{ line: 14, field: 'spec.links[0].delay' }]]);
});
