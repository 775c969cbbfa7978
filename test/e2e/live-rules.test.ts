import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { document, project, slice, zone } from '../support/documents.ts';
import { Lab } from '../support/lab.ts';
import { until } from '../support/processes.ts';

// Each test has a pool of its own, whose rules it changes while slices run.

const lab = new Lab();
beforeAll(() => lab.up());
afterAll(() => lab.close());

const pool = (name, hosts, cpu, driver = 'simulated') =>
  document('Topology', name, { zones: [zone('site', driver, hosts, cpu)] });

describe.concurrent('while a pool runs', () => {
  test('the dynamic part follows quotas, hosts and overcommit', async () => {
    const quota = (cpu) => project('owner', { pool: 'growing', mode: 'static', quota: { cpu } });
    await lab.apply(pool('growing', 1, 4), quota(3), project('guest', { pool: 'growing' }));
    const names = Array.from({ length: 16 }, (_, i) => `s${i}`);
    await lab.apply(names.map((name) => slice(name, { project: 'guest' })));
    const steps = [
      [quota(3), 1],
      [quota(2), 2],
      [pool('growing', 2, 4), 6],
      [document('Policy', 'growing', { overcommit: { cpu: 2 } }), 14],
      [quota(8), 14],
    ];
    for (const [change, count] of steps) {
      await lab.apply(change);
      expect((await lab.client.queue({ pool: 'growing' })).matching).toBe(names.length - count);
    }
    const runningAtFirstTry = async () =>
      (await lab.client.list('Slice', { project: 'guest' })).filter(
        ({ status }) => status.phase === 'Running' && status.attempt === 1,
      );
    await until(async () => (await runningAtFirstTry()).length === 14);
  });

  test('maxLifetime rejects a longer request, caps a renewal and ends the lease', async () => {
    await lab.apply(pool('brief', 1, 2), project('mayfly', { pool: 'brief', maxLifetime: '1h' }));
    const [{ reason }] = await lab.client.apply([slice('long', { project: 'mayfly', duration: '2h' })]);
    expect(reason.code).toBe('too-long');
    await lab.apply(slice('renewed', { project: 'mayfly' }));
    const { grantedAt } = await lab.reach('renewed', 'Running', 'mayfly');
    const { endsAt } = await lab.client.renew('renewed', '7d', { project: 'mayfly' });
    expect(Date.parse(endsAt) - Date.parse(grantedAt)).toBe(3_600_000);

    await lab.apply(project('mayfly', { pool: 'brief', maxLifetime: '2s' }));
    await lab.apply(document('Slice', 'open-ended', { groups: { main: {} } }, { project: 'mayfly' }));
    const ended = await lab.reach('open-ended', 'Ended', 'mayfly');
    expect([ended.reason.code, Date.parse(ended.endsAt) - Date.parse(ended.grantedAt)]).toEqual(['lease-ended', 2000]);
    expect((await lab.status('renewed', 'mayfly')).endsAt).toBe(endsAt);
  });

  test('new shares, weights and algorithm reorder the queue, and a new half-life decays usage', async () => {
    const member = (name, shares) => project(name, { pool: 'ordered', shares });
    const policy = (spec) => document('Policy', 'ordered', spec);
    const hosts = [{ name: 'h', resources: { cpu: 8, gpu: 8 } }];
    await lab.apply(document('Topology', 'ordered', { hosts }), member('cpus', 1), member('gpus', 1));
    await lab.client.changeQueue('pause', { pool: 'ordered' });
    await lab.apply(slice('a', { project: 'cpus', resources: { cpu: 2 } }));
    await lab.apply(slice('b', { project: 'gpus', resources: { gpu: 1 } }));
    const firstAfter = async (...changes) => {
      await lab.apply(changes);
      return (await lab.client.queue({ pool: 'ordered' })).items[0].project;
    };
    expect(await firstAfter(policy({}))).toBe('gpus');
    expect(await firstAfter(policy({ weights: { cpu: 1, gpu: 12 } }))).toBe('cpus');
    expect(await firstAfter(member('gpus', 10))).toBe('gpus');
    // With no usage the classic factors tie, and age decides.
    expect(await firstAfter(policy({ algorithm: 'multifactor' }))).toBe('cpus');

    const accounts = [{ project: 'gpus', user: 'operator:admin', usage: 1000 }];
    await lab.client.importUsage({ pool: 'ordered', source: 'past', accounts });
    expect(await firstAfter(policy({}))).toBe('cpus');
    const usage = async () =>
      (await lab.client.shares({ pool: 'ordered' })).users.find((row) => row.project === 'gpus').usage;
    expect(await usage()).toBeGreaterThan(999);
    await lab.apply(policy({ halfLife: '1s' }));
    await until(async () => (await usage()) < 700);
  });

  test('a start that fails is queued again, up to maxAttempts', async () => {
    await lab.apply(
      pool('broken', 2, 1, 'process'),
      document('Policy', 'broken', { maxAttempts: 3 }),
      project('unlucky', { pool: 'broken' }),
      document('Image', 'nowhere', { process: { command: ['true'], directory: `${lab.folder}/missing` } }),
      slice('doomed', { project: 'unlucky', image: 'nowhere' }),
    );
    const { attempt, reason } = await lab.reach('doomed', 'Failed', 'unlucky');
    expect([attempt, reason.code]).toEqual([3, 'attempts-exhausted']);
    expect(reason.message).toMatch(/missing does not exist/);
  });
});
