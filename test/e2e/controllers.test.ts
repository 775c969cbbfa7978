import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { document, project, topology, zone } from '../support/documents.ts';
import { test } from '../support/lab-test.ts';
import { until } from '../support/processes.ts';

/** Scaffolds a controller, puts `status` in place of the status that it reports, and runs it. */
async function control(lab, kind, status) {
  const group = `${kind.toLowerCase()}.example.com`;
  const { json } = await lab.run(['scaffold', `${group}/v1alpha1`, kind, '--json']);
  const [file] = json.files;
  if (status) lab.write(file, readFileSync(join(lab.folder, file), 'utf8').replace('{ ready: true,', `{ ${status},`));
  const { token } = (await lab.run(['token', 'create', '--kinds', json.kind, '--json'])).json;
  const child = spawn(process.execPath, [file], { cwd: lab.folder, env: { ...lab.env, FAIRSLICE_TOKEN: token } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const controller = { child, kind: json.kind, log: '' };
  child.stdout.on('data', (data) => {
    controller.log += data;
  });
  return controller;
}

const component = (kind, spec) => ({
  template: { apiVersion: `${kind.toLowerCase()}.example.com/v1alpha1`, kind, metadata: { name: 'it' }, spec },
});

test('scaffolded controllers serve the Ping and Pong of a service', async ({ lab }) => {
  await lab.up();
  await lab.apply(topology(zone('padua', 'simulated', 1, 1)), project('physics'));
  const [ping, pong] = await Promise.all([control(lab, 'Ping'), control(lab, 'Pong', "ip: '10.0.0.' + spec.n")]);
  const components = (n) => ({
    ping: component('Ping', { to: '[% pong.status.ip %]' }),
    pong: component('Pong', { n }),
  });
  const statusTemplate = { served: '[% ping.status.generation %]' };
  for (const n of [1, 2]) {
    await lab.apply(
      document('NetworkService', 'game', { components: components(n), statusTemplate }, { project: 'physics' }),
    );
    await until(async () => (await lab.client.get('NetworkService', 'game')).status.served === n);
    expect(ping.log).toContain(`physics/it asks for {"to":"10.0.0.${n}"}`);
  }
  expect((await lab.run(['get', 'pongs'])).stdout).toMatch(/^it +physics .* game +ip=10\.0\.0\.2/m);

  pong.child.kill('SIGTERM');
  expect(await once(pong.child, 'exit')).toEqual([0, null]);
  await lab.client.delete('NetworkService', 'game');
  await until(async () => (await lab.client.get(pong.kind, 'it')).metadata.deleting);
  expect([await lab.client.list(ping.kind), ping.log]).toEqual([[], expect.stringContaining('it is cleared away')]);
  expect((await lab.run(['delete', 'pong', 'it', '--force'])).code).toBe(0);
  await until(async () => (await lab.client.list('NetworkService')).length === 0);

  expect((await lab.run(['scaffold', 'ping.example.com/v1', 'Ping'])).stderr).toContain('nothing was written');
});
