import { hostname } from 'node:os';
import { join } from 'node:path';
import { verifierFor } from '../core/tickets/jws.ts';
import { ProcessDriver } from '../drivers/process.ts';
import { SimulatedDriver } from '../drivers/simulated.ts';
import { randomId, systemClock } from '../model/clock.ts';
import { DiskJournal } from './disk-journal.ts';
import { writeHostFiles } from './host-files.ts';
import { Monitor } from './monitor.ts';
import { Runner, type RunnerOptions } from './runner.ts';

export interface Site {
  runner: Runner;
  /** Serves until the runner stops, and then lets go of the folder. */
  serve(): Promise<'stopped' | 'replaced'>;
}

/** A runner on this machine, with its journal, its instances' logs and its hosts' files in `folder`. */
export async function openSite(
  folder: string,
  options: Pick<RunnerOptions, 'client' | 'zone' | 'pool' | 'offered' | 'say' | 'policy' | 'trustsAgent'>,
): Promise<Site> {
  const journal = await DiskJournal.open(join(folder, 'journal'));
  const monitor = new Monitor(folder);
  await monitor.refresh();
  const runner = await Runner.open({
    ...options,
    journal,
    drivers: { simulated: new SimulatedDriver(), process: new ProcessDriver(join(folder, 'instances')) },
    machine: hostname(),
    measure: () => monitor.take(),
    clock: systemClock,
    randomId,
    verifierFor,
    writeFiles: (files) => writeHostFiles(join(folder, 'files'), files),
  });
  return { runner, serve: () => runner.serve().finally(() => journal.close()) };
}
