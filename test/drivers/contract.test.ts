import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { ProcessDriver } from '../../src/drivers/process.ts';
import { SimulatedDriver } from '../../src/drivers/simulated.ts';
import { endInstances, isHeld, linesOf, until } from '../support/processes.ts';
import { driverContract } from './contract.ts';

const launch = { image: 'test', parameters: {}, restart: 'never' };

driverContract('simulated', {
  launch,
  open: () => new SimulatedDriver(),
  lacks: { instances: 'it starts nothing', backend: 'it calls no backend' },
});

const folder = mkdtempSync(join(tmpdir(), 'fairslice-'));
afterAll(() => {
  endInstances(folder);
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});

const homeOf = (instance) => join(folder, instance, 'home');
// Each process holds a FIFO of its own, so that they are counted without the driver's records.
const command = ['sh', '-c', 'cd; mkfifo $$; exec 4<>$$; echo $$ >>pids; exec sleep 600'];

async function aliveOf(instance) {
  const pids = await until(() => linesOf(join(homeOf(instance), 'pids')).length > 0, 5000).then(
    () => linesOf(join(homeOf(instance), 'pids')),
    () => [],
  );
  return pids.filter((pid) => isHeld(join(homeOf(instance), pid))).map(Number);
}

driverContract('process', {
  launch: { ...launch, process: { command } },
  open: () => new ProcessDriver(folder),
  count: async (instance) => (await aliveOf(instance)).length,
  kill: async (instance) => process.kill((await aliveOf(instance))[0], 'SIGKILL'),
  lacks: { backend: 'it calls no backend' },
});
