import { join } from 'node:path';
import { expect } from 'vitest';
import { project, slice, topology, zone } from '../support/documents.ts';
import { Lab } from '../support/lab.ts';
import { test } from '../support/lab-test.ts';

const [padua, lyon] = ['padua', 'lyon'].map((name) => zone(name, 'simulated', 1, 2));

test.concurrent('an operator drains a site, waits for what cannot move, and removes it', async ({ lab }) => {
  await lab.up();
  await lab.apply(topology(padua, lyon), project('physics'));
  await lab.client.hosts.cordon('lyon');
  await lab.apply(slice('service', { restart: 'always' }), slice('job'));
  await Promise.all(['service', 'job'].map((name) => lab.reach(name, 'Running')));
  await lab.client.hosts.uncordon('lyon');

  const impatient = await lab.run(['drain', 'padua', '--reason', 'new fans', '--wait', '--timeout', '1s']);
  expect(impatient.code).toBe(1);
  expect(impatient.stderr).toMatch(/physics\/job .* runs until it ends/);
  await lab.when('service', ({ instances }) => instances.every(({ host }) => host === 'lyon.h1'));
  expect((await lab.client.apply([topology(lyon)]))[0].reason.code).toBe('lease-in-the-way');
  expect((await lab.run(['hosts'])).stdout).toMatch(
    /padua\.h1 +draining .* by admin: new fans\nlyon\.h1 +open .* 1\/2 cpu +1 /,
  );

  await lab.end('job');
  expect(await lab.run(['drain', 'padua', '--wait', '--json'])).toMatchObject({ code: 0, json: { leases: 0 } });
  await lab.apply(topology(lyon));
});

test.concurrent('only operators cordon, only what exists, and a cordon comes back with a backup', async ({
  lab,
  onTestFinished,
}) => {
  const fresh = new Lab();
  onTestFinished(() => fresh.close());
  await Promise.all([lab.up(), fresh.up()]);
  await lab.apply(topology(padua, lyon), project('physics'));
  const { hosts } = lab.clientFor((await lab.client.createToken({ project: 'physics', user: 'ana' })).token);
  for (const call of ['cordon', 'drain', 'uncordon', 'occupancy', 'list'])
    await expect(hosts[call]('padua')).rejects.toMatchObject({ status: 403 });
  await expect(lab.client.hosts.cordon('padua.h9')).rejects.toThrow(/unknown zone "padua.h9".*padua.h1/);

  await lab.client.hosts.cordon('padua.h1', { reason: 'bad disk' });
  await lab.apply(slice('picky', { within: 'padua' }));
  await lab.run(['backup', 'all.fsb']);
  await fresh.run(['restore', join(lab.folder, 'all.fsb')]);

  const cordons = async ({ client }) => (await client.hosts.list({ state: 'cordoned' })).map(({ cordon }) => cordon);
  expect(await cordons(fresh)).toEqual(await cordons(lab));
  expect((await fresh.client.explain('picky', { project: 'physics' })).reason).toEqual({
    code: 'cordoned',
    message: expect.stringContaining('padua.h1 (bad disk)'),
  });
});
