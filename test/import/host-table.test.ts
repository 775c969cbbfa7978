import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readInventory } from '../../src/import/formats.ts';
import { topologyOf } from '../../src/import/inventory.ts';
import { parseDocument } from '../../src/model/documents.ts';
import { parseAmounts } from '../../src/model/quantity.ts';

const specOf = (text, options) => topologyOf(readInventory(text, options));
const hostOf = (text, options) => readInventory(text, options).hosts[0].host;
const notesOf = (text, options) => readInventory(text, options).notes.join('\n');

function faultsOf(text, options) {
  try {
    readInventory(text, options);
  } catch (error) {
    return error.faults.map(({ line, field, message }) => `${line}: ${field}: ${message}`);
  }
  return [];
}

const HEADER = 'Host,Rack,vCPUs,Memory (GiB),GPUs,Model';
const ROWS = 'a,r1,8,1.5,0,\nb,r2,16,2048,2,A100';
const CLEAN = `${HEADER}\n${ROWS}\n`;

describe('a table as people export it', () => {
  test.each([
    ['clean', CLEAN],
    ['with Windows line ends', CLEAN.replaceAll('\n', '\r\n')],
    ['with tabs', CLEAN.replaceAll(',', '\t')],
    ['with semicolons and decimal commas', `sep=;\n${CLEAN.replaceAll(',', ';').replace('1.5', '1,5')}`],
    ['with every cell quoted', CLEAN.replace(/[^,\n]+/g, '"$&"')],
    ['with spaces around quoted cells', CLEAN.replace(/[^,\n]+/g, ' "$&" ')],
    ['with the colours of a terminal', CLEAN.replace('A100', '\x1b[32mA100\x1b[0m')],
    ['with spaces around cells', CLEAN.replaceAll(',', ' , ')],
    [
      'as Markdown',
      `\`\`\`\n${HEADER}\n---,:-:\n${ROWS}\n\`\`\``.replaceAll(',', ' | ').replace(/^(?!`).+/gm, '| $& |'),
    ],
    ['under a title', `Our "big, new" cluster\nSite,Padua\n\n${CLEAN}`],
    ['with blank rows and comments', `${HEADER}\n,,,,,\n# old,r1,8,8,0,\n  \n${ROWS}\n\n`],
    ['with totals', `${CLEAN},r2 Total,16,2048,2,\nGrand Total,,24,2049.5,2,\nTOTAL:,,24,,,`],
    ['with its header repeated', CLEAN.replace('\nb,', `\n${HEADER}\nb,`)],
    ['with units in a second row', `Host,Rack,CPU,RAM,GPU,Model\n,,cores,(GiB),,\n${ROWS}`],
    ['with units in its cells', 'host,rack,cpu,mem,gpu,model\na,r1,8000m,1.5 GiB,-,\nb,r2,16 cores,2048Gi,2,A100'],
    ['with a G that is short for the GiB of the heading', CLEAN.replace('2048', '2048G')],
    ['with grouped thousands beside decimals', CLEAN.replace('2048', '"2,048"')],
    ['with a delimiter after each row', CLEAN.replaceAll('\n', ',\n')],
    ['with an empty last label left off', CLEAN.replace(',0,\n', ',0\n')],
    ['with an index column', `,${HEADER}\n${ROWS.replace(/^/gm, '1,')}`],
  ])('reads the same %s', (_title, text) => {
    expect(specOf(text)).toEqual({
      levels: ['rack'],
      zones: [
        { name: 'r1', hosts: [{ name: 'a', resources: { cpu: 8, memory: '1.5Gi' } }] },
        {
          name: 'r2',
          hosts: [{ name: 'b', resources: { cpu: 16, memory: '2048Gi', gpu: 2 }, labels: { model: 'A100' } }],
        },
      ],
    });
  });

  test.each([
    ['cpu_milli', { cpu: 0.5 }],
    ['millicores', { cpu: 0.5 }],
    ['# of CPUs', { cpu: 500 }],
    ['CPU Cores', { cpu: 500 }],
    ['memory_mib', { memory: '500Mi' }],
    ['RAM [GB]', { memory: '500GB' }],
    ['GB RAM', { memory: '500GB' }],
    ['TotalMemoryKiB', { memory: '500Ki' }],
    ['mem_bytes', { memory: '500B' }],
    ['Disk size in TB', { disk: '500TB' }],
    ['num_gpu', { gpu: 500 }],
  ])('the heading %s gives a resource and its unit', (heading, resources) => {
    expect(hostOf(`sn,${heading}\na,500`, { hostResources: { cpu: 1 } }).resources).toEqual({ cpu: 1, ...resources });
  });

  test.each([
    ['1,5', '1.5Gi'],
    ['0,125', '0.125Gi'],
    ['1 024', '1024Gi'],
    ['1.024,5', '1024.5Gi'],
    ['1,048,576', '1048576Gi'],
    ['1.2E+03', '1200Gi'],
    ['64.0', '64Gi'],
    ['2 TB', '2TB'],
  ])('the figure %s has one reading', (cell, memory) => {
    expect(hostOf(`host;cpus;mem_gib\na;1;${cell}`).resources.memory).toBe(memory);
  });

  test('--decimal-mark settles a figure with two readings', () => {
    const text = 'host;cpus;mem_gib\na;1;1,024';
    expect(hostOf(text, { decimalMark: 'point' }).resources.memory).toBe('1024Gi');
    expect(hostOf(text, { decimalMark: 'comma' }).resources.memory).toBe('1.024Gi');
  });

  test.each([
    ['n1.example.org', { name: 'n1-example-org', hostname: 'n1.example.org' }],
    ['1.10', { name: '1-10', hostname: '1.10' }],
    ['Big Box (old)', { name: 'Big-Box-old', hostname: 'Big Box (old)' }],
    ['007', { name: '007' }],
    ['constructor', { name: 'constructor' }],
    ['total-1', { name: 'total-1' }],
    ['Zoe\u0308', { name: 'Zoë' }],
  ])('the host %s keeps its real name', (cell, names) => {
    expect(hostOf(`node,cpus\n${cell},1`)).toEqual({ ...names, resources: { cpu: 1 } });
  });

  test('a hostname outranks a serial number, and a CPU column of models is a label', () => {
    expect(hostOf('SN,Hostname,CPU,Cores,OS Version\nX1,a,Xeon 6130,32,1.10')).toEqual({
      name: 'a',
      resources: { cpu: 32 },
      labels: { sn: 'X1', cpu: 'Xeon 6130', 'os-version': '1.10' },
    });
  });

  test('levels nest from site to rack in any column order, and a host with no rack hangs in its site', () => {
    const text = 'rack,name,site,cpus\nRack 1,h1,padua,1\n,h1,lyon,1';
    const hosts = [{ name: 'h1', resources: { cpu: 1 } }];
    expect(specOf(text)).toEqual({
      levels: ['site', 'rack'],
      zones: [
        { name: 'padua', zones: [{ name: 'Rack-1', hosts }] },
        { name: 'lyon', hosts },
      ],
    });
    expect(notesOf(text)).toMatch(/No rack is given on line 3.*\n.*another zone.*\nNo column gives memory/);
  });

  test('a region called NA is a zone like any other', () => {
    expect(readInventory('host,region,cpus\na,NA,1').hosts[0].zones).toEqual(['NA']);
  });

  test('--column maps what is not recognized, and displaces what is', () => {
    const columns = ['Rechner=name', 'Kerne=cpu', 'Speicher (GiB)=memory', 'HD=disk:GB', 'Gang=level', 'FPGA=resource'];
    const text = 'Rechner;Kerne;CPUs;Speicher (GiB);HD;Gang;FPGA;Notiz\na;32;2;64;500;g1;1;x';
    const resources = { cpu: 32, memory: '64Gi', disk: '500GB', fpga: 1 };
    expect(specOf(text, { columns: [...columns, 'notiz=ignore'] })).toEqual({
      levels: ['gang'],
      zones: [{ name: 'g1', hosts: [{ name: 'a', resources, labels: { cpus: '2' } }] }],
    });
  });

  test('--host-resources fills empty cells and missing columns, and overrides nothing', () => {
    const { hosts } = specOf('host,cpus,gpus\na,,0\nb,4,', { hostResources: { cpu: 8, memory: '1Gi', gpu: 1 } });
    expect(hosts.map(({ resources }) => resources)).toEqual([
      { cpu: 8, memory: '1Gi' },
      { cpu: 4, memory: '1Gi', gpu: 1 },
    ]);
  });

  test('the notes say how columns were read and which rows were passed over', () => {
    expect(notesOf(`${CLEAN}Total,,24,,,`)).toMatch(/Memory \(GiB\) → memory in Gi[\s\S]*line 4 for a total/);
  });
});

test.each([
  ['memory with no unit', 'host,cpus,RAM\na,1,64\nb,1,32', /^2: RAM: 64 has no unit.*"RAM=memory:GiB"/],
  ['a comma with two readings', 'host;cpus;mem_mib\na;1;1,024', /^2: mem_mib: "1,024" is 1024 with .* 1.024 with/],
  ['a point with two readings', 'host;cpus;mem_mib\na;1;262.144', /^2: mem_mib: "262.144" is 262.144 with .* 262144/],
  ['an unquoted comma', 'host,cpus,mem_mib\na,1,1,024', /^2: : the header has 3 cells and this row has 4/],
  ['an unquoted comma before an empty cell', 'host,cpus,mem_mib,x\na,1,1,024,\nb,1,1,', /^2: : the header has 4 cells/],
  ['a missing cell', 'host,cpus,mem_gib,gpus\na,1,1,1\nb,64,2', /^3: : the header has 4 cells and this row has 3/],
  ['a repeated host', 'host,cpus\na,1\n\na,2', /^4: host: "a" is also on line 2/],
  ['a hostname in two racks', 'hostname,rack,cpus\na,r1,1\nA,r2,1', /^3: hostname: "A" is too like "a" on line 2/],
  ['hosts that would get one name', 'host,cpus\na.b,1\na-b,1', /^3: host: "a-b" is too like "a.b"/],
  ['a zone spelled two ways', 'host,site,cpus\na,Lyon,1\nb,lyon,1', /^3: site: .*spell a zone one way/],
  ['merged cells', 'host,site,rack,cpus\na,s,r1,1\nb,,r2,1', /^3: site: is empty.*merged/],
  ['a range of hosts', 'node,cpus\nn[01-16],1', /^2: node: "n\[01-16\]" lists several hosts/],
  ['a column that counts hosts', 'name,Nodes,cpus\nthin,40,32', /^1: Nodes: seems to count several hosts/],
  ['two columns of cpus', 'host,CPUs,Cores\na,2,32', /^1: Cores: gives the resource cpu, and so does "CPUs"/],
  ['no column of names', 'Box,cpus\na,1', /^1: : no column names the hosts \(its columns are Box, cpus\)/],
  ['columns aligned with spaces', 'host  cpus\na     1', /^1: : there is one column only/],
  ['no column of cpus', 'host,Kerne\na,1', /^1: : no column counts cpus/],
  ['a host with no name', 'host,cpus\na,1\n,1', /^3: host: is empty/],
  ['an empty size', 'host,cpus,mem_gib\na,1,1\nb,1,n/a', /^3: mem_gib: gives no memory/],
  ['a negative size', 'host,cpus\na,-1', /^2: cpus: "-1" is negative/],
  ['words after a cell of two lines', 'host,gpus,cpus,x\r\na,1,1,"y\r\nz"\r\nb,2x T4,1,', /^4: gpus: "2x T4" is not/],
  ['a quote that never closes', 'host,cpus\na,1\n"b,1\nc,1', /^3: : a quote opens/],
  ['a header alone', 'host,cpus\n', /^1: : there are no hosts/],
  ['nothing', '\n', /it has no table/],
  ['slurm.conf', '# nodes\nNodeName=n[1-4] CPUs=8', /looks like slurm.conf/],
])('%s is refused with its line, column and cause', (_title, text, fault) => {
  expect(faultsOf(text)).toEqual([expect.stringMatching(fault)]);
});

test.each([
  ['RAM', /write "RAM" as HEADING=USE/],
  ['RAM=memroy', /unknown use "memroy"/],
  ['RAM=memory:GHz', /"GHz" is not a unit of memory/],
  ['Mem=memory', /there is no column "mem"/],
])('--column %s is refused', (flag, fault) => {
  expect(faultsOf('host,cpus,RAM\na,1,1', { columns: [flag] })).toEqual([expect.stringMatching(fault)]);
});

test('a number in any locale is read as itself or refused, never as another', () => {
  const locale = fc.constantFrom('en-US', 'de-DE', 'fr-FR', 'de-CH', 'en-IN');
  const sizes = fc.array(fc.oneof(fc.nat(1e4), fc.nat(1e9)), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(locale, sizes, fc.constantFrom(1, 8, 1000), (locale, sizes, divisor) => {
      const rows = sizes.map((size, i) => `h${i};1;${(size / divisor).toLocaleString(locale)}`);
      const text = ['host;cpus;mem_kb', ...rows].join('\n');
      fc.pre(faultsOf(text).length === 0);
      const bytes = specOf(text).hosts.map(({ resources }) => parseAmounts(resources).memory ?? 0);
      expect(bytes).toEqual(sizes.map((size) => Math.round((size / divisor) * 1000)));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('any cells give a valid Topology or a fault with a line', () => {
  const cell = fc.oneof(fc.string({ unit: 'grapheme', maxLength: 5 }), fc.string({ maxLength: 5 }), fc.nat(99));
  const row = fc.tuple(cell, cell, fc.oneof(fc.nat(99), cell), cell).map((cells) => cells.join(','));
  fc.assert(
    fc.property(fc.array(row, { minLength: 1, maxLength: 2 }), (rows) => {
      const text = ['host,rack,cpus,note', ...rows].join('\n');
      const faults = faultsOf(text);
      for (const fault of faults) expect(fault).toMatch(/^[1-9]/);
      if (faults.length > 0) return;
      const topology = { apiVersion: 'fairslice/v1', kind: 'Topology', metadata: { name: 'a' }, spec: specOf(text) };
      expect(parseDocument(topology).problems).toBeUndefined();
    }),
    { seed: 1, numRuns: 300 },
  );
});
