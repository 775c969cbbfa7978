import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { Sandbox } from '../support/cli.ts';
import { outsideData } from '../support/outside.ts';

const box = new Sandbox();
afterAll(() => box.close());

const doc = (kind, spec) => `---\napiVersion: fairslice/v1\nkind: ${kind}\nmetadata: { name: a }\nspec: ${spec}\n`;
const site = (name, delay) =>
  `{ name: ${name}, delay: ${delay}, availability: 90%, hosts: [{ name: h, resources: { cpu: 4 } }] }`;
const pool = box.write(
  'lab.yaml',
  doc('Topology', `{ levels: [site], zones: [${site('x', '2ms')}, ${site('y', '0.5ms')}] }`),
);
const onPool = (args, input) => box.run([...args, '-f', pool, '-f', '-', '--json'], { input });

describe('validate', () => {
  test('valid files exit 0', async () => {
    expect(await onPool(['validate'], doc('Project', '{}'))).toMatchObject({
      code: 0,
      json: { valid: true, errors: [] },
    });
  });

  test('a fault exits 2 with its file, line, field and cause', async () => {
    const file = box.write('bad.yaml', doc('Project', '{ maxLifetime: 12 }'));
    const { code, json, stderr } = await box.run(['validate', '-f', file, '--json']);
    const message = '12 is missing its unit, such as ms, s, m, h or d';
    expect(code).toBe(2);
    expect(json).toEqual({ valid: false, errors: [{ file, line: 5, field: 'spec.maxLifetime', message }] });
    expect(stderr).toBe(`bad.yaml:5: spec.maxLifetime: ${message}\n`);
  });

  test('the examples of docs/documents.md are valid together', async () => {
    const page = readFileSync(new URL('../../docs/documents.md', import.meta.url), 'utf8');
    const examples = [...page.matchAll(/^```yaml\n(.*?)^```/gms)].map(([, yaml]) => yaml);
    const result = await box.run(['validate', '-f', '-'], { input: examples.join('---\n') });
    expect(result).toMatchObject({ code: 0, stdout: '7 documents, all valid\n' });
  });
});

describe('place', () => {
  const spread = (count) =>
    doc('Slice', `{ groups: { g: { count: ${count}, image: any, placement: { spread: site } } } }`);

  test('a slice that fits exits 0 with its hosts and their figures', async () => {
    const { code, json } = await onPool(['place'], spread(2));
    const g = { zones: ['x', 'y'], hosts: ['x.h', 'y.h'], delayMs: 2.5, availability: expect.closeTo(0.99, 12) };
    expect([code, json]).toEqual([0, { placed: true, groups: { g } }]);
  });

  test('a slice that does not fit exits 1 with the numbers', async () => {
    const { code, json } = await onPool(['place'], spread(3));
    const reasons = [{ code: 'spread', message: expect.stringMatching(/needs 3 .* room in 2/) }];
    expect([code, json]).toEqual([1, { placed: false, reasons }]);
  });

  test('files without a slice exit 2', async () => {
    expect(await onPool(['place'], '')).toMatchObject({ code: 2, stderr: expect.stringMatching(/exactly one Slice/) });
  });
});

describe('render', () => {
  const templates =
    doc('Variables', '{ zone: x, variables: { VIP: 10.0.0.1 } }') +
    doc('Template', '{ loadBalancer: { vips: { "^VIP:80": "10.1.0.1:80, 10.1.0.2:80" } } }');

  test('a host gets its templates expanded', async () => {
    const { code, json } = await onPool(['render', '--host', 'x.h'], templates);
    const vips = { '10.0.0.1:80': ['10.1.0.1:80', '10.1.0.2:80'] };
    expect([code, json]).toEqual([0, { templates: { a: { vips } }, problems: [] }]);
  });

  test('a VIP with a problem is left out, and the exit code is 1', async () => {
    const { code, json } = await onPool(['render', '--host', 'y.h'], templates);
    const problems = [
      {
        template: 'a',
        host: 'y.h',
        variable: 'VIP',
        code: 'undefined-variable',
        message: 'VIP is not defined for y.h',
      },
    ];
    expect([code, json]).toEqual([1, { templates: { a: { vips: {} } }, problems }]);
  });

  test('an address that is no host exits 2', async () => {
    const result = await onPool(['render', '--host', 'x'], templates);
    expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(/x is a zone, not a host/) });
  });
});

describe('init', () => {
  test('it writes files that can be placed, and never overwrites them', async () => {
    const files = ['first/pool.yaml', 'first/slice.yaml'];
    expect(await box.run(['init', 'first', '--json'])).toMatchObject({ code: 0, json: { files } });
    expect((await box.run(['place', '-f', 'first', '--json'])).json.groups.main.hosts).toEqual(['here.local']);
    box.write(files[0], 'edited');
    expect(await box.run(['init', 'first'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/exists already/),
    });
    expect(readFileSync(join(box.folder, files[0]), 'utf8')).toBe('edited');
  });

  test('a folder that cannot be made exits 2', async () => {
    expect(await box.run(['init', pool])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/cannot write there/),
    });
  });
});

describe('import', () => {
  const table = box.write('hosts.csv', '\ufeffhost,rack,cpus,version\n007,no,4,1.10\nn.example.org,null,4,"a: [b"\n');

  test('its YAML keeps every name as text, and can be placed on', async () => {
    const { stdout, stderr } = await box.run(['import', table]);
    expect(stderr).toMatch(/cpus → cpu[\s\S]*Pool hosts: 2 hosts with 8 cpu[\s\S]*simulated/);
    const wanted = (version) => `{ placement: { labels: { version: ${version} } } }`;
    const input = `${stdout}${doc('Slice', `{ groups: { a: ${wanted('1.10')}, b: ${wanted('"a: [b"')} } }`)}`;
    const { json } = await box.run(['place', '-f', '-', '--json'], { input });
    expect(json.groups).toMatchObject({ a: { hosts: ['no.007'] }, b: { hosts: ['null.n-example-org'] } });
  });

  test('its flags name the pool, its driver and missing sizes', async () => {
    const flags = ['--name', 'lab', '--driver', 'process', '--host-resources', 'cpu=8,memory=32Gi', '--json'];
    const { json, stderr } = await box.run(['import', '-', ...flags], { input: 'node\nn1\n' });
    const spec = { driver: 'process', hosts: [{ name: 'n1', resources: { cpu: 8, memory: '32Gi' } }] };
    expect(json).toEqual({ apiVersion: 'fairslice/v1', kind: 'Topology', metadata: { name: 'lab' }, spec });
    expect(stderr).not.toMatch(/simulated/);
  });

  test('a bad cell exits 2 with its file, line and column, and prints no Topology', async () => {
    const result = await box.run(['import', box.write('bad.csv', 'host,cpus,RAM\na,1,64\n')]);
    expect(result).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(/^bad.csv:2: RAM: 64 has no unit/),
    });
  });

  test.each([
    [['--host-resources', 'memory=32'], /--host-resources: 32 is missing its unit/],
    [['--driver', 'xen'], /Allowed choices are simulated/],
  ])('the flags %j exit 2', async (flags, cause) => {
    expect(await box.run(['import', table, ...flags])).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
  });

  test("the hosts of Alibaba's cluster keep their sizes", async (context) => {
    const path = outsideData('inventory/openb_node_list_all_node.csv', context);
    const rows = readFileSync(path, 'utf8').trim().split(/\r?\n/).slice(1);
    const { json } = await box.run(['import', path, '--json']);
    const asRow = ({ name, resources: { cpu, memory, gpu = 0 }, labels }) =>
      [name, cpu * 1000, memory.replace(/Mi$/, ''), gpu, labels?.model].join();
    expect(json.spec.hosts.map(asRow)).toEqual(rows);
  });
});
