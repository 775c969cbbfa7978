import { once } from 'node:events';
import { chmodSync, existsSync } from 'node:fs';
import { availableParallelism, hostname } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { DiskJournal } from '../../src/runner/disk-journal.ts';
import { document, project, slice } from '../support/documents.ts';
import { test } from '../support/lab-test.ts';
import { until } from '../support/processes.ts';

test('a machine joins an empty pool with the printed command, runs slices, is measured again, audited, and removed', async ({
  lab,
}) => {
  await lab.up();
  const empty = document('Topology', 'lab', {});
  await lab.apply(empty, lab.image('nap', 'echo $$ > pid; exec sleep 300'));
  const { command } = (await lab.run(['token', 'create', '--join', '--json'])).json;
  const [, url, token] = /^FAIRSLICE_URL=(\S+) FAIRSLICE_TOKEN=(\S+) fairslice runner$/.exec(command);
  chmodSync(join(lab.folder, lab.write('nvidia-smi', '#!/bin/sh\nprintf "50\\n[N/A]\\n"\n')), 0o755);
  const env = { FAIRSLICE_URL: url, FAIRSLICE_TOKEN: token, PATH: `${lab.folder}:${process.env.PATH}` };
  const start = (...flags) =>
    lab.spawn(['runner', '--data', 'pc', '--name', 'pc', '--labels', 'room=007', ...flags], env);
  const host = async () => (await lab.client.hosts.list())[0];
  const monitor = async () => (await lab.client.listRunners()).find(({ zone }) => zone === 'pc')?.monitor;

  let runner = start('--reserve', 'gpu=1');
  await until(async () => (await host())?.state === 'open');
  expect((await host()).resources).toMatchObject({ cpu: availableParallelism(), gpu: 1 });
  const { status } = await lab.client.get('Topology', 'lab');
  expect(status.joined[0].host).toMatchObject({ hostname: hostname(), driver: 'process', labels: { room: '007' } });

  // The file's own Topology has neither the quota's cpu nor the slice's host.
  const again = await lab.submit([
    empty,
    project('physics', { mode: 'static', quota: { cpu: 1 } }),
    slice('job', { image: 'nap', within: 'pc' }),
  ]);
  expect(again.code).toBe(0);
  const [instance] = (await lab.reach('job', 'Running')).instances;
  expect(instance).toMatchObject({ host: 'pc', driver: 'process', runner: (await host()).runner });

  await lab.kill(runner, 'SIGTERM');
  runner = start('--resources', 'cpu=500m');
  expect(String(await once(runner.stderr, 'data'))).toMatch(/stays as it was.*physics\/job holds a lease/);
  await until(async () => (await monitor()).free.cpu === availableParallelism() - 1);
  expect(await monitor()).toMatchObject({ maximum: { gpu: 2 }, free: { gpu: 1 }, load: { gpu: 0.5 } });
  expect((await lab.run(['get', 'runners'])).stdout).toMatch(/MAXIMUM +FREE +LOAD +MEASURED\n.*memory/);

  expect(await lab.run(['delete', 'host', 'pc'])).toMatchObject({ code: 1, stderr: expect.stringMatching(/drain/) });
  expect((await lab.client.audit()).clean).toBe(true);

  // The journal loses the lease, whose process goes on.
  await lab.kill(runner, 'SIGTERM');
  const journal = await DiskJournal.open(join(lab.folder, 'pc', 'journal'));
  await journal.write({ remove: (await journal.read()).leases });
  await journal.close();
  runner = start();
  const isAlive = () => existsSync(`/proc/${lab.lines('pid')[0]}/cwd`);
  expect(isAlive()).toBe(true);
  const audit = await lab.run(['audit', '--repair']);
  expect(audit.code).toBe(1);
  expect(audit.stdout).toMatch(/2 findings.*orphan .* Repaired.*leak .* physics\/job .* Repaired/s);
  await lab.reach('job', 'Failed');
  expect(isAlive()).toBe(false);
  expect(await lab.run(['audit', '--json'])).toMatchObject({ code: 0, json: { clean: true } });

  const exit = once(runner, 'exit');
  await lab.client.hosts.remove('pc');
  expect(await exit).toEqual([1, null]);
  expect(await host()).toBeUndefined();
}, 120_000);
