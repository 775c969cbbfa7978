import { join } from 'node:path';
import { afterAll, describe, expect } from 'vitest';
import { DAY, formatInstant } from '../../src/model/quantity.ts';
import { document, project, slice, topology, zone } from '../support/documents.ts';
import { Lab } from '../support/lab.ts';
import { test } from '../support/lab-test.ts';
import { until } from '../support/processes.ts';

const owned = (owner, name, options) => {
  const made = slice(name, options);
  return { ...made, metadata: { ...made.metadata, owner } };
};
const usageOf = async ({ client }, name) => (await client.shares()).users.find(({ user }) => user === name).usage;
const near = (value) => expect.closeTo(value, -1);

describe('a pool in use', async () => {
  const used = new Lab();
  afterAll(() => used.close());
  await used.up();
  await used.apply(
    topology(zone('padua', 'simulated', 1, 4)),
    document('Policy', 'lab', { halfLife: '100d' }),
    project('science'),
    project('physics', { parent: 'science', users: { ana: 1, bo: 1 } }),
    project('optics', { parent: 'physics' }),
    project('biology', { mode: 'static', quota: { cpu: 3 } }),
    // Nobody redeems it, so it has one attempt of exactly 2 s however slow the machine is.
    owned('cy', 'done', { project: 'biology', cpu: 2, duration: '2s', launch: 'manual' }),
    owned('ana', 'runs'),
  );
  await used.reach('runs', 'Running');
  await used.apply(owned('ana', 'second'), owned('bo', 'third'));
  await used.reach('done', 'Ended', 'biology');
  await until(async () => (await used.client.usage({ user: 'cy' }))[0]?.usage === 1);
  const { token } = await used.client.createToken({ project: 'physics', user: 'bo' });
  const member = used.clientFor(token);

  test('quota shows the parts of the pool, and who holds them', async () => {
    expect((await used.run(['quota', '--project', 'physics'])).stdout.trimEnd().split('\n')).toEqual([
      'POOL  TOTAL  IN QUOTAS  DYNAMIC  DYNAMIC IN USE',
      'lab   4 cpu  3 cpu      1 cpu    1 cpu',
      '',
      'PROJECT   USER  MODE     QUOTA  HELD   RUNNING  QUEUED',
      'physics         dynamic  -      1 cpu  1        2',
      ' physics  ana                   1 cpu  1        1',
      ' physics  bo                    -      0        1',
    ]);
  });

  test('usage prints CSV, and refuses a range that is none', async () => {
    expect((await used.run(['usage', '--csv', '--by', 'project', '-p', 'biology'])).stdout).toBe(
      'project,slices,cpu-hours,usage\nbiology,1,0.001111111,1\n',
    );
    expect((await used.run(['usage', '--from', '2026-02-30'])).code).toBe(2);
    await expect(used.client.usage({ from: '2026-03', to: '2026-02' })).rejects.toMatchObject({ status: 400 });
  });

  test('a running lease counts up to now', async () => {
    const read = async () => [await usageOf(used, 'ana'), (await used.client.usage({ user: 'ana' }))[0].usage];
    const [before, after] = [await read(), await read()];

    expect(after.map((usage, i) => usage > before[i])).toEqual([true, true]);
  });

  test('a member sees its own project, and the lines above it', async () => {
    const names = (rows) => rows.map(({ project, user }) => user ?? project);
    const shares = await member.shares();

    expect(names([...shares.projects, ...shares.users])).toEqual(['science', 'physics', 'ana', 'bo']);
    expect(names((await member.quotas()).projects)).toEqual(['physics']);
    expect(names(await member.usage())).toEqual(['ana']);
    for (const call of ['shares', 'quotas', 'usage'])
      await expect(member[call]({ project: 'biology' })).rejects.toMatchObject({ status: 403 });
    const accounts = [{ project: 'physics', user: 'ana', usage: 1 }];
    await expect(member.importUsage({ source: 's', accounts })).rejects.toMatchObject({ status: 403 });
  });

  test('an import counts once, in the unit of the pool, orders the queue, and outlives a restore', async ({ lab }) => {
    const end = formatInstant(Date.now() - 100 * DAY);
    const jobs = used.write('jobs.txt', `Account|User|CPUTimeRAW|End\nphysics|bo|8000|${end}\nroot|root|5|${end}`);
    const first = await used.run(['usage', 'import', jobs, '--json']);
    expect(first.json).toEqual({ pool: 'lab', imported: 1, unchanged: 0, skipped: ['root'] });
    expect(await usageOf(used, 'bo')).toEqual(near(8000 / 4 / 2));

    await used.end('runs');
    await used.reach('second', 'Running');
    expect((await used.status('third')).phase).toBe('Queued');

    await Promise.all([used.run(['backup', 'all.fsb']), lab.up()]);
    await lab.run(['restore', join(used.folder, 'all.fsb')]);
    expect(await lab.client.usage({ project: 'biology' })).toEqual(await used.client.usage({ project: 'biology' }));
    const again = await lab.run(['usage', 'import', join(used.folder, jobs), '--json']);
    expect(again.json).toMatchObject({ imported: 0, unchanged: 1 });
  });

  test('quota says what a cordon keeps idle', async () => {
    await used.run(['cordon', 'padua']);

    expect((await used.run(['quota'])).stdout).toContain('Cordoned hosts keep 3 cpu idle');
  });

  test('imports add up, unless one replaces the others', async () => {
    const send = (source, usage, replace) =>
      used.client.importUsage({ source, replace, accounts: [{ project: 'biology', user: 'cy', usage }] });
    await send('january', 3000);
    await send('february', 500);
    expect(await usageOf(used, 'cy')).toEqual(expect.closeTo(3501, 1));

    await send('february', 500, true);
    expect(await usageOf(used, 'cy')).toEqual(expect.closeTo(501, 1));
    expect(await used.client.usage({ user: 'cy' })).toMatchObject([{ usage: 1 }]);
  });
});
