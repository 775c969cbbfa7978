import { once } from 'node:events';
import { mkdtempSync, rmSync, statSync, truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { containerOf } from '../../src/core/scheduler/leases/containers.ts';
import { ContainerDriver } from '../../src/drivers/container/container.ts';
import { RunRecord } from '../../src/drivers/container/records.ts';
import { LIMITS } from '../../src/model/limits.ts';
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
  return { folder, driver, run, requests, sent: JSON.parse(requests.find(({ url }) => url.includes('/create')).body) };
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

test('low ports stay closed, and a port that is one of them gets another number', async () => {
  const container = containerOf({ image: 'ubuntu' }, {}, { owner: 'ana', project: 'physics' }, {});
  const ports = { http: { protocol: 'tcp', port: 1023 }, lab: { protocol: 'tcp', port: 1024 } };
  const { sent } = await startOnDocker({ launch: { container, ports } });
  expect(sent.HostConfig.Sysctls).toEqual({ 'net.ipv4.ip_unprivileged_port_start': '1024' });
  expect(sent.Env.filter((pair) => pair.startsWith('PORT_'))).toEqual(['PORT_HTTP=61001', 'PORT_LAB=1024']);
});

test('a log keeps what the engine has dropped, and stops at its limit, through restarts', async () => {
  const { folder, driver, run } = await startOnDocker();
  const log = await driver.logFile(run.instance);
  const copy = async (number, ...lines) => {
    const record = new RunRecord(join(folder, 'containers'), { ...run, number });
    await record.prepare();
    await record.copyLog(async (sink) => lines.map((line) => sink(Buffer.from(line))));
  };
  await copy(0, 'one\n', 'tw');
  await copy(0, 'one\ntwo\n', 'three\n');
  await copy(0, 'three\n');
  expect(await driver.logs(run.instance, 99)).toBe('one\ntwo\nthree\n');

  truncateSync(log, LIMITS.containerLogBytes - 2);
  await expect(copy(1, 'last\n', 'lost\n')).rejects.toThrow('full');
  const { size } = statSync(log);
  await copy(2, 'lost\n');
  expect(statSync(log).size).toBe(size);
  expect(await driver.logs(run.instance, 99)).toMatch(/\0last\n\n\(the log has reached its limit.*\n$/);
});
