import { load } from 'js-yaml';
import { afterAll, expect, test } from 'vitest';
import { Sandbox } from '../support/cli.ts';
import { document } from '../support/documents.ts';

const sandbox = new Sandbox();
afterAll(() => sandbox.close());

const rack = (name) => ({ name, hosts: ['1', '2'].map((name) => ({ name, resources: { cpu: 4 } })) });
const pair = { count: 2, resources: { cpu: 1 }, placement: { spread: 'rack' } };
const input = JSON.stringify([
  document('Topology', 'lab', { levels: ['datacenter', 'rack'], zones: [{ name: '1', zones: ['2', '10'].map(rack) }] }),
  document('Slice', 'pbx', { groups: { sip: pair } }),
]);
const place = (...flags) => sandbox.run(['place', '-f', '-', ...flags], { input });

test('--heat prints an environment with the flavor of each zone, and nothing that Heat would refuse', async () => {
  const { stdout } = await place('--heat', '--flavor', 'm1.small');
  expect(load(stdout)).toEqual({ parameters: { sip_0_flavor: 'm1.small.1.2', sip_1_flavor: 'm1.small.1.10' } });
  expect(stdout).toContain('# m1.small.1.10: a copy of m1.small with zone=1.10');
});

test('with --json, the environment and its flavors stand beside the placement', async () => {
  expect((await place('--heat', '--json')).json).toMatchObject({
    groups: { sip: { zones: ['1.2', '1.10'] } },
    heat: { parameters: { sip_0_flavor: 'sip.1.2' } },
    flavors: [{ name: 'sip.1.2', base: 'sip', zone: '1.2' }, { zone: '1.10' }],
  });
});

test('groups with a rule between them get their hosts, since Nova would not keep it', async () => {
  const placement = { between: [{ groups: ['sip', 'db'], apart: 'host' }] };
  const slice = document('Slice', 'pbx', { groups: { sip: pair, db: pair }, placement });
  const both = JSON.stringify([JSON.parse(input)[0], slice]);
  const { groups, flavors } = (await sandbox.run(['place', '-f', '-', '--heat', '--json'], { input: both })).json;
  expect(flavors.map(({ zone }) => zone)).toEqual([...groups.sip.hosts, ...groups.db.hosts]);
});

test('a flavor for an unknown group is bad input', async () => {
  expect(await place('--flavor', 'web=m1.small')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('unknown group "web"'),
  });
});
