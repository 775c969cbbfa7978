import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HostList } from '../../src/import/host-list.ts';
import { faultOf, imported } from './support.ts';

test.each([
  ['tux[0-2,12,18-19]', 'tux0 tux1 tux2 tux12 tux18 tux19'],
  ['n[008-010],login', 'n008 n009 n010 login'],
  ['n[9-10,01]', 'n9 n10 n01'],
  ['r[1-2]n[01-02]-ib', 'r1n01-ib r1n02-ib r2n01-ib r2n02-ib'],
])('the host list %s is %s', (list, names) => {
  expect(new HostList(list).names().join(' ')).toBe(names);
});

const CLEAN = 'SwitchName=s0 Nodes=a[1-2],b\nSwitchName=s1 Nodes=c\nSwitchName=top Switches=s[0-1]\n';

test.each([
  ['clean', CLEAN],
  ['with Windows line ends', CLEAN.replaceAll('\n', '\r\n')],
  ['with comments', `# Nodes=x \\\n${CLEAN.replaceAll('\n', ' # rack\n\n')}`],
  ['in any case', CLEAN.replaceAll('SwitchName', 'switchname').replaceAll('Nodes', 'NODES')],
  ['with continued lines', CLEAN.replace(' Nodes', ' \\\n  Nodes').replace(',', ',\\ # more\n   ')],
  ['with spaces and quotes', CLEAN.replaceAll('=', ' = ').replace('a[1-2],b', '"a[1-2], b"')],
  ['with link speeds', CLEAN.replaceAll('\n', '\tLinkSpeed=900\n')],
])('a file %s gives the tree', (_title, text) => {
  const host = (name) => ({ name, resources: { cpu: 4 } });
  const leaves = [
    { name: 's0', hosts: ['a1', 'a2', 'b'].map(host) },
    { name: 's1', hosts: [host('c')] },
  ];
  expect(imported(text, { hostResources: { cpu: 4 } }).spec).toEqual({
    levels: ['spine', 'leaf'],
    zones: [{ name: 'top', zones: leaves }],
  });
});

test('what has several parents goes under the first, and two spines of one fabric stay in reach', () => {
  const { addresses, notes, between } = imported(`${CLEAN}SwitchName=twin Switches=s[0-1]
    SwitchName=s2 Nodes=c,d.example.org\nSwitchName=side Switches=s2`);
  expect(addresses).toEqual(['top.s0.a1', 'top.s0.a2', 'top.s0.b', 'top.s1.c', 'side.s2.d-example-org']);
  expect(notes).toMatch(/more than once.*: c\.\n.*several parents.*: s0, s1\.\nLeft out.*: twin\./);
  expect(between('top.s0.b', 'side.s2.d-example-org').delayMs).toBe(0);
});

test('a separate fabric is out of reach, and its leaf is still a leaf', () => {
  const { between, tree, notes } = imported(`${CLEAN}SwitchName=lone Nodes=x[1-2]`);
  expect(between('top.s1.c', 'lone.lone.x1')).toMatchObject({ delayMs: 3_600_000, bitsPerSecond: 0 });
  expect(between('lone.lone.x2', 'lone.lone.x1').delayMs).toBe(0);
  expect(tree.zoneAt(tree.host('lone.lone.x2'), 'leaf').address).toBe('lone.lone');
  expect(notes).toMatch(/not connected.*: lone\./);
});

test('in any fabric, each node is one host, in the leaf that first lists it', () => {
  const some = fc.uniqueArray(fc.nat(7), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(fc.array(some, { minLength: 1, maxLength: 5 }), fc.array(some, { maxLength: 6 }), (leaves, above) => {
      const lines = [
        ...leaves.map((nodes) => `Nodes=n[${nodes}]`),
        ...above.map((children, i) => `Switches=s[${children.map((child) => child % (leaves.length + i))}]`),
      ];
      const { tree } = imported(lines.map((line, i) => `SwitchName=s${i} ${line}`).join('\n'));
      const homes = tree.hosts.map((host) => `${host.hostname} ${tree.zoneAt(host, 'leaf').address.split('.').at(-1)}`);
      const expected = [...new Set(leaves.flat())].map((n) => `n${n} s${leaves.findIndex((leaf) => leaf.includes(n))}`);
      expect(homes.sort()).toEqual(expected.sort());
      expect(new Set(tree.hosts.map(({ parent }) => parent)).size).toBe(
        new Set(expected.map((home) => home.split(' ')[1])).size,
      );
    }),
    { seed: 1 },
  );
});

test('LinkSpeed is a bandwidth once it has a unit', () => {
  const text = CLEAN.replace('Nodes=c', 'Nodes=c LinkSpeed=100');
  const { between } = imported(text, { columns: ['LinkSpeed=bandwidth:Gbps'] });
  expect(between('top.s0.b', 'top.s1.c').bitsPerSecond).toBe(100e9);
  expect(imported(text).notes).toMatch(/LinkSpeed has no unit.*: s1\./);
});

test('blocks are zones', () => {
  const { spec, addresses } = imported('BlockName=b1 Nodes=n[1-2]\nBlockName=b2 Nodes=n3\nBlockSizes=1,2');
  expect([spec.levels, addresses]).toEqual([['block'], ['b1.n1', 'b1.n2', 'b2.n3']]);
});

test.each([
  ['SwitchName=x Nodes=n[1-99999999999]', /^4: Nodes: has more than 200,000 hosts/],
  ['SwitchName=x Nodes=a[1-999]b[1-999]c[1-999]', /^4: Nodes: has more than 200,000 hosts/],
  ['SwitchName=x Nodes=n[5-1]', /^4: Nodes: the range 5-1 runs backwards/],
  ['SwitchName=x Nodes=n[1-4', /^4: Nodes: its brackets do not pair up/],
  ['SwitchName=x Nodes=n[a-c]', /^4: Nodes: "a-c" is not a number or a range/],
  ['SwitchName=x Nodes=m, n', /^4: : "n" is not of the form Name=value/],
  ['SwitchName=x Nodes= LinkSpeed=1', /^4: Nodes: has no value/],
  ['SwitchName=x Node=n', /^4: Node: unknown parameter/],
  ['SwitchName=x Nodes=n Switches=s0', /^4: Switches: a switch has Nodes or Switches/],
  ['SwitchName=s1 Nodes=n', /^4: SwitchName: s1 is also defined on line 2/],
  ['SwitchName=x Switches=s7', /^4: Switches: no line defines the switch s7/],
  ['SwitchName=x Switches=y\nSwitchName=y Switches=x', /^4: Switches: .*cycle: x → y → x/],
  ['BlockName=x Nodes=n', /^4: BlockName: the file began with SwitchName/],
  ['Include more.conf', /^4: Include: other files are not read/],
])('%s is refused', (line, fault) => {
  expect(faultOf(CLEAN + line)).toMatch(fault);
});
