import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { csv } from '../../src/cli/output.ts';
import { FILES_ALONE, References } from '../../src/core/references.ts';
import { ZoneTree } from '../../src/core/zones/tree.ts';
import { documentsOf } from '../../src/import/openstack/documents.ts';
import { USAGE_COLUMNS, usageOf } from '../../src/import/openstack/usage.ts';
import { readUsageTable } from '../../src/import/usage-table.ts';
import { parseDocument } from '../../src/model/documents.ts';
import { DAY } from '../../src/model/quantity.ts';

const stock = (total, ratio = 1, reserved = 0) => ({ total, reserved, allocation_ratio: ratio });
const node = (host, stocks = [['VCPU', stock(8)]], rest = {}) => ({
  ...{ id: host, state: 'up', status: 'enabled', service: { host }, stocks },
  ...rest,
});
const aggregate = (name, hosts, metadata = {}) => ({ name, hosts: [...hosts], metadata });
const USUAL = { cores: 20, ram: 51_200 };
const tenant = (name, rest = {}) => ({
  ...{ id: `id-${name}`, name, domain: 'Default', parent_id: 'default', enabled: true, quota: USUAL },
  ...rest,
});
const member = (project, name, id = `u-${name}`, role = 'member') => ({
  scope: { project: { id: `id-${project}` } },
  user: { id, name },
  role: { name: role },
});

/** Imports a cloud, and holds the result to all that `apply` checks. */
function imported({ hypervisors = [...'abcd'].map((host) => node(host)), aggregates = [], ...identity }, options = {}) {
  const { topology, others, projects, notes } = documentsOf(
    { hypervisors, aggregates, defaultZone: 'nova' },
    { tenants: [], assignments: [], defaultQuota: USUAL, ...identity },
    { name: 'lab', ...options },
  );
  const parsed = [topology, ...others].map((each) => parseDocument(JSON.parse(JSON.stringify(each))));
  expect(parsed.flatMap(({ problems = [] }) => problems)).toEqual([]);
  const documents = parsed.map(({ value }) => value);
  expect(new References(documents, { ...FILES_ALONE, complete: true }).problems()).toEqual([]);
  const flatten = ({ hosts = [], zones = [] }) => [...hosts, ...zones.flatMap(flatten)];
  return {
    levels: topology.spec.levels,
    addresses: new ZoneTree(topology.spec).hosts.map(({ address }) => address).sort(),
    hosts: Object.fromEntries(flatten(topology.spec).map((host) => [host.hostname ?? host.name, host])),
    specs: Object.fromEntries(others.map(({ metadata, spec }) => [metadata.name, spec])),
    projects,
    notes: notes.join('\n'),
  };
}

describe('the tree', () => {
  const zoned = (zones) => Object.entries(zones).map(([zone, hosts]) => aggregate(`at ${zone}`, hosts, { zone }));
  const az = (name, hosts) => aggregate(`az ${name}`, hosts, { availability_zone: name });

  test.each([
    ['no aggregates', [], 'nova.a nova.b nova.c nova.d'],
    ['availability zones', [az('east.1', 'ab'), az('west', 'c')], 'east-1.a east-1.b nova.d west.c'],
    [
      'aggregates that nest',
      [aggregate('r1', 'ab'), aggregate('row', 'abc')],
      'nova.d nova.row.c nova.row.r1.a nova.row.r1.b',
    ],
    [
      'one that cuts across racks',
      [aggregate('fast', 'bc'), aggregate('r1', 'ab'), aggregate('r2', 'cd')],
      'nova.r1.a nova.r1.b nova.r2.c nova.r2.d',
    ],
    [
      'two of the same hosts',
      [aggregate('fast', 'ab', { ssd: 'true' }), aggregate('r1', 'ab')],
      'nova.c nova.d nova.r1.a nova.r1.b',
    ],
    ['one across availability zones', [az('x', 'ab'), az('y', 'cd'), aggregate('gpu', 'bc')], 'x.a x.b y.c y.d'],
    ['one named like a host', [aggregate('a', 'bc')], 'nova.a-2 nova.a.b nova.a.c nova.d'],
    [
      'an address for every node of the tree',
      zoned({ 1: 'abc', 1.2: 'ab', '1.2.7': 'a', '1.2.8': 'b', 1.3: 'c', '1.3.1': 'c', 2: 'd', 2.1: 'd' }),
      '1.2.7 1.2.8 1.3.1 2.1',
    ],
    ['addresses of racks only', zoned({ 's.r1': 'abc', 's.r2': 'd' }), 's.r1.a s.r1.b s.r1.c s.r2.d'],
    ['a list of addresses', zoned({ 's, s.r1': 'ab', t: 'c' }), 'nova.d s.r1.a s.r1.b t.c'],
    ['addresses that disagree', zoned({ r1: 'ab', r2: 'bcd' }), 'r1.a r1.b r2.c r2.d'],
    ['our own', [aggregate('fairslice/lab/x', 'ab', { zone: 'x' })], 'nova.a nova.b nova.c nova.d'],
  ])('from %s', (_, aggregates, addresses) => {
    expect(imported({ aggregates }).addresses.join(' ')).toBe(addresses);
  });

  test('names its levels, and says what did not fit', () => {
    expect(imported({ aggregates: [aggregate('r1', 'ab')] }).levels).toEqual(['az', 'aggregate']);
    const { levels, notes } = imported({ aggregates: zoned({ 's.r1': 'ab', 's.r2': 'bc' }) }, { levels: ['site'] });
    expect(levels).toEqual(['site', 'zone2']);
    expect(notes).toContain('b (in s.r1, not s.r2)');
    expect(notes).toContain('go by availability zone: d.');
  });

  test('every aggregate is a label', () => {
    const aggregates = [az('x', 'ab'), aggregate('gpu', 'ac', { model: 'A100' })];
    expect(imported({ aggregates }).hosts.a.labels).toEqual({
      availability_zone: 'x',
      'aggregate/gpu': 'true',
      model: 'A100',
    });
  });

  test('leaves out hosts that cannot take a server, and keeps real names', () => {
    const { hosts, notes } = imported({
      hypervisors: [
        node('n1.example.org'),
        node('n2', undefined, { status: 'disabled' }),
        node('n3', undefined, { state: 'down' }),
        node('pinned', [['PCPU', stock(8)]]),
        ...[node('ironic'), node('ironic')],
      ],
    });
    expect(Object.keys(hosts)).toEqual(['n1.example.org', 'n3']);
    expect(hosts['n1.example.org'].name).toBe('n1-example-org');
    expect(notes).toContain('ironic (several nodes), n2 (disabled), pinned (no VCPU in Placement).');
    expect(notes).toContain('cordon: nova.n3.');
    expect(() => imported({ hypervisors: [] })).toThrow('no host to import');
  });

  test('any aggregates give a valid tree with each host once, in whatever order Nova lists them', () => {
    const names = ['a', 'b', 'a.b', 'a-b', 'r1', '__proto__', 'constructor', '?'];
    const text = fc.constantFrom(...names, 'r1.a', 'r1..x', 'r1,r2', '');
    const one = fc.record({
      name: fc.oneof(text, fc.string()),
      hosts: fc.subarray([...names, 'gone']),
      metadata: fc.dictionary(fc.constantFrom('zone', 'availability_zone', 'ssd', 'constructor'), text),
    });
    const hypervisors = names.map((host) => node(host));
    fc.assert(
      fc.property(fc.uniqueArray(one, { selector: ({ name }) => name, maxLength: 6 }), (aggregates) => {
        const { hosts, addresses } = imported({ hypervisors, aggregates });
        expect(Object.keys(hosts).sort()).toEqual(names.toSorted());
        expect(addresses).toHaveLength(names.length);
        expect(imported({ hypervisors: hypervisors.toReversed(), aggregates: aggregates.toReversed() }).hosts).toEqual(
          hosts,
        );
      }),
      { seed: 1, numRuns: 150 },
    );
  });
});

test('sizes times the ratios are what Placement gives out', () => {
  const { hosts, specs, notes } = imported({
    hypervisors: [
      node(
        'a',
        Object.entries({ VCPU: stock(10, 4, 2), MEMORY_MB: stock(8192, 1.100000023, 512), DISK_GB: stock(100) }),
      ),
      node('b', [
        ['VCPU', stock(10, 6)],
        ['VGPU', stock(2)],
        ['VGPU', stock(4)],
        ['PCPU', stock(4)],
      ]),
    ],
  });
  expect(specs.lab).toEqual({ overcommit: { cpu: 4, memory: 1.1 } });
  expect(hosts.a.resources).toEqual({ cpu: 8, memory: '7680Mi', disk: '100Gi' });
  expect(hosts.b.resources).toEqual({ cpu: 15, gpu: 6 });
  expect(notes).toContain('that much larger: b.');
  expect(notes).toContain('not counted: PCPU.');
});

describe('projects', () => {
  test('get distinct names, and members the names that the compute endpoint gives them', () => {
    const { specs } = imported({
      tenants: [tenant('hep', { id: 'other', domain: 'egi.eu' }), tenant('hep'), tenant('old', { enabled: false })],
      assignments: [
        ...[member('hep', 'ana'), member('hep', 'ana', 'u-ana', 'admin'), member('hep', 'cy', 'u-cy', 'reader')],
        ...[member('hep', 'bo', 'u1'), member('hep', 'bo', 'u2'), member('hep', '/DC=org/CN=Di', 'u3')],
        ...[member('hep', 'fairslice-r1'), { ...member('hep', 'ed'), scope: { system: { all: true } } }],
      ],
    });
    expect(specs).toEqual({
      hep: { pool: 'lab', openstack: { project: 'id-hep' }, users: { ana: 1, u1: 1, u2: 1, u3: 1 } },
      'hep-egi-eu': { pool: 'lab', openstack: { project: 'other' } },
    });
  });

  const withCores = (cores) => ({
    tenants: [
      tenant('top', { quota: { ...USUAL, cores } }),
      tenant('child', { parent_id: 'id-top', quota: { cores: 12, ram: -1 } }),
      tenant('plain'),
    ],
    assignments: [member('top', 'ana'), member('top', 'bo')],
  });

  test('keep quotas of their own, where those fit', () => {
    const { top, child, plain } = imported(withCores(0)).specs;
    expect([top.quota, child.quota, plain.quota]).toEqual([{ cpu: 0 }, { cpu: 12 }, undefined]);
    expect([child.mode, plain.mode, child.parent]).toEqual(['fcfs', undefined, 'top']);
    expect(imported(withCores(4), { quotas: 'static' }).specs.top.mode).toBe('static');
  });

  test('get shares for quotas that do not', () => {
    const { specs, notes } = imported(withCores(30));
    expect(specs).toMatchObject({
      top: { shares: 42, users: { ana: 15, bo: 15 } },
      child: { shares: 12 },
      plain: { shares: 20 },
    });
    expect(notes).toContain('come to 42 cpu, and the pool has 32 cpu.');
    expect(() => imported(withCores(30), { quotas: 'fcfs' })).toThrow('--quotas shares');
  });
});

test('usage is cut to the period and split by day, in a table that usage import reads', () => {
  const now = Date.parse('2026-03-10T12:00:00Z');
  const server = (launched, terminated, rest) => ({
    ...{ tenant_id: 'id-hep', user_id: 'u-ana', status: 'ACTIVE', flavor: { vcpus: 2, ram: 512 } },
    'OS-SRV-USG:launched_at': launched && `2026-03-${launched}:00:00.000000`,
    'OS-SRV-USG:terminated_at': terminated && `2026-03-${terminated}:00:00.000000`,
    ...rest,
  });
  const { projects } = imported({ tenants: [tenant('hep')], assignments: [member('hep', 'ana')] });
  const gpu = { vcpus: 1, ram: 1024, extra_specs: { 'resources:VGPU': '1' } };
  const servers = [
    server('01T00', null),
    server('10T01', '10T03', { user_id: 'left', flavor: gpu, status: 'DELETED' }),
    server('10T04', null, { user_id: 'shelver', status: 'SHELVED_OFFLOADED', updated: '2026-03-10T05:00:00Z' }),
    server('02T00', '03T00'),
    server(null, null, { status: 'ERROR' }),
    server('10T00', null, { flavor: { ...gpu, original_name: 'fairslice-1a2b' } }),
    server('10T00', null, { tenant_id: 'gone' }),
  ];
  const { rows, notes } = usageOf(servers, projects, now - DAY, now);
  const of = { cpu: 2000, memory: 2 ** 29 };
  const use = (user, hours, middle, amounts = of) => ({
    ...{ project: 'hep', user, amount: hours * 3600, of: amounts },
    at: Date.parse(`2026-03-${middle}Z`),
  });
  expect(readUsageTable(csv(USAGE_COLUMNS, rows))).toEqual([
    use('ana', 12, '09T18:00'),
    use('ana', 12, '10T06:00'),
    use('left', 2, '10T02:00', { cpu: 1000, memory: 2 ** 30, gpu: 1000 }),
    use('shelver', 1, '10T04:30'),
  ]);
  expect(notes).toEqual(['Not counted: 1 server of projects that are disabled or gone.']);
});
