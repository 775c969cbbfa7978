import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { containerOf } from '../../src/core/scheduler/leases/containers.ts';
import { ContainerDriver } from '../../src/drivers/container/container.ts';
import { termsOf } from './contract-site.ts';

// What the driver asks of Docker. test/peers has it on a real engine, which is Podman.

/** Starts a run on a stand-in that has every image and no container. */
async function startOnDocker(more) {
  const folder = mkdtempSync(join(tmpdir(), 'fairslice-'));
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, url } = request;
    requests.push({ url, body: await text(request) });
    const status = url.includes('/create') ? 201 : method !== 'GET' ? 204 : url.startsWith('/containers') ? 404 : 200;
    response.writeHead(status).end(JSON.stringify({ Components: [{ Name: 'Engine' }] }));
  });
  await once(server.listen(join(folder, 'sock')), 'listening');
  const driver = new ContainerDriver(join(folder, 'containers'), { engine: { socketPath: join(folder, 'sock') } });
  const container = containerOf({ image: 'ubuntu' }, {}, { owner: 'ana', project: 'physics' }, {});
  const launch = { parameters: { NVIDIA_VISIBLE_DEVICES: 'all' }, container };
  const run = { ...termsOf('container', { launch }), instance: 'a.0', number: 0, ...more };
  onTestFinished(async () => {
    await driver.stop(run, true);
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true, maxRetries: 3 });
  });
  await driver.start(run);
  return { driver, run, requests, sent: JSON.parse(requests.find(({ url }) => url.includes('/create')).body) };
}

test('GPUs are requested by id, and a parameter cannot add to them', async () => {
  const { sent } = await startOnDocker({ gpus: ['GPU-a', 'GPU-c'] });
  expect(sent.HostConfig.DeviceRequests).toEqual([
    { Driver: 'nvidia', DeviceIDs: ['GPU-a', 'GPU-c'], Capabilities: [['gpu']] },
  ]);
  expect(sent.Env.filter((pair) => pair.startsWith('NVIDIA'))).toEqual(['NVIDIA_VISIBLE_DEVICES=GPU-a,GPU-c']);
});

test('a ticket that names no memory, cpu or GPU is limited all the same', async () => {
  const { sent } = await startOnDocker({ amounts: { disk: 1 } });
  expect(sent.HostConfig).toMatchObject({ Memory: 2 ** 30, MemorySwap: 2 ** 30, CpuQuota: 100_000, PidsLimit: 4096 });
  expect(sent.HostConfig).not.toHaveProperty('DeviceRequests');
  expect(sent.Env).toContain('NVIDIA_VISIBLE_DEVICES=void');
});

test('a secret is in the environment, and in no URL', async () => {
  const { sent, requests } = await startOnDocker({ secrets: { TOKEN: 'hunter2' } });
  expect(sent.Env).toContain('TOKEN=hunter2');
  expect(JSON.stringify([requests.map(({ url }) => url), { ...sent, Env: [] }])).not.toContain('hunter2');
});

test("a new owner gets no shell in a container that still has the last one's home", async () => {
  const { driver, run } = await startOnDocker();
  await expect(driver.exec({ ...run, owner: 'bo' }, {})).rejects.toThrow(/new owner/);
});
