import { afterAll, beforeAll } from 'vitest';
import { containerOf } from '../../src/core/scheduler/leases/containers.ts';
import { ContainerDriver } from '../../src/drivers/container/container.ts';
import { driverContract } from '../drivers/contract.ts';
import { startProxy } from '../drivers/contract-proxy.ts';
import { endInstances } from '../support/processes.ts';
import { describeWith } from './peer.ts';
import { PODMAN_PROGRAMS, startPodman } from './start/podman.ts';

let podman = null;

describeWith(PODMAN_PROGRAMS, 'on Podman', () => {
  const drivers = [];
  const running = (instance) => podman.containers('--filter', `label=fairslice.instance=${instance}`);
  const entry = { image: 'localhost/bare', command: ['/sleep', '600'] };
  const container = containerOf(entry, {}, { owner: 'ana', project: 'physics' }, {});
  const harness = {
    launch: { image: 'bare', parameters: {}, restart: 'never', container },
    open() {
      const engine = { socketPath: harness.proxy.socketPath };
      drivers.push(new ContainerDriver(podman.path('containers'), { engine, network: 'none' }));
      return drivers.at(-1);
    },
    count: async (instance) => (await running(instance)).length,
    kill: async (instance) => podman.podman('kill', ...(await running(instance))),
    isStart: ({ url }) => url.startsWith('/containers/create'),
    rateLimited: { status: 429, body: '{"message":"too many requests"}' },
    lacks: {
      pages: 'the Engine API lists all containers at once',
      credentials: "an engine's socket takes none; container.test.ts changes a registry's password",
    },
  };

  beforeAll(async () => {
    podman = await startPodman();
    harness.proxy = await startProxy({ socketPath: podman.socket }, { socketPath: podman.path('proxy.sock') });
  });

  afterAll(async () => {
    for (const driver of drivers) driver.close();
    endInstances(podman.path('containers'));
    await harness.proxy.close();
    await podman.close();
  });

  driverContract('container', harness);
});
