import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { document, project, slice, topology, zone } from '../support/documents.ts';
import { test } from '../support/lab-test.ts';
import { openLine } from '../support/line.ts';
import { until } from '../support/processes.ts';

const SITES = ['east', 'west'];
const activeOf = ({ instances }) => instances.find(({ role }) => role === 'active');

test('a pair across two runners fails over when one is cut off, is replaced, and agrees when it returns', async ({
  lab,
}) => {
  await lab.up('--no-runner');
  await lab.apply(
    topology(...SITES.map((name) => zone(name, 'process', 2, 1))),
    document('Policy', 'lab', { failoverAfter: '4s', lostAfter: '10s', gracePeriod: '1s' }),
    project('physics'),
    lab.image(
      'sip',
      'trap "echo $FAIRSLICE_HOST >>stopped; exit" TERM; echo "$FAIRSLICE_ROLE_FILE" >$FAIRSLICE_HOST; sleep 600 & wait',
    ),
  );
  const lines = {};
  for (const site of SITES) {
    lines[site] = await openLine(lab.server.url);
    const { token } = await lab.client.createToken({ role: 'runner', zone: site });
    lab.spawn(['runner', '--zone', site, '--data', site], { FAIRSLICE_URL: lines[site].url, FAIRSLICE_TOKEN: token });
  }
  await until(async () => (await lab.client.listRunners()).length === 2);
  const toldTo = ({ host }) => JSON.parse(lab.lines(host).map((file) => readFileSync(file, 'utf8'))[0] ?? '{}');

  // One instance at each site, by cordons and not by a rule, so that the replacement may join the survivor.
  for (const site of SITES) await lab.client.hosts.cordon(`${site}.h2`);
  await lab.apply(slice('pbx', { image: 'sip', count: 2, active: 1 }));
  await lab.reach('pbx', 'Running');
  for (const site of SITES) await lab.client.hosts.uncordon(`${site}.h2`);
  const before = await lab.when('pbx', (status) => activeOf(status) && toldTo(activeOf(status)).role === 'active');
  const first = activeOf(before);
  const backup = before.instances.find(({ role }) => role === 'backup');
  const [away, near] = [first, backup].map(({ host }) => host.split('.')[0]);

  lines[away].cut();
  const failedOver = await lab.when('pbx', (status) => activeOf(status)?.id === backup.id);
  expect(toldTo(first)).toEqual({ role: 'backup', lapsedTerm: first.term });
  expect(activeOf(failedOver).term).toBeGreaterThan(first.term);
  expect(failedOver.reason.code).toBe('degraded');
  await until(() => toldTo(backup).role === 'active');

  const replaced = await lab.when('pbx', ({ reason }) => reason.code === 'running');
  expect(replaced.endsAt).toBe(before.endsAt);
  expect(replaced.instances).toMatchObject([
    { id: backup.id, role: 'active' },
    { index: first.index, host: `${near}.h2`, role: 'backup', ready: true },
  ]);
  expect(lab.lines('stopped')).toEqual([]);

  lines[away].mend();
  await until(async () => (await lab.client.hosts.occupancy(away)).leases === 0);
  expect(lab.lines('stopped')).toEqual([first.host]);
  await lab.when(
    'pbx',
    (status) => activeOf(status)?.id === backup.id && toldTo(backup).term === activeOf(status).term,
  );
  expect((await lab.run(['get', 'slice', 'pbx', '-p', 'physics'])).stdout).toMatch(/active, term \d+\n.*backup\n/);
});
