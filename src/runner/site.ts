import { hostname } from 'node:os';
import { join } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Client } from '../client/client.ts';
import { verifierFor } from '../core/tickets/jws.ts';
import type { ContainerOptions } from '../drivers/container/container.ts';
import type { Driver } from '../drivers/driver.ts';
import { ProcessDriver } from '../drivers/process.ts';
import { SimulatedDriver } from '../drivers/simulated.ts';
import { randomId, systemClock } from '../model/clock.ts';
import type { DriverName } from '../model/fields.ts';
import type { Credentials } from '../openstack/credentials.ts';
import type { ClusterPost } from './cluster/cluster.ts';
import type { ComputeEndpoint } from './compute/endpoint.ts';
import type { Post } from './compute/queues.ts';
import { queryGpus } from './devices.ts';
import { DiskJournal } from './disk-journal.ts';
import { Masks } from './masks.ts';
import { Monitor } from './monitor.ts';
import { type OutputSettings, openOutputs } from './outputs/open.ts';
import { Runner, type RunnerOptions } from './runner.ts';
import { withSecrets } from './secrets.ts';
import type { Doors } from './shell/doors.ts';

export interface Site {
  runner: Runner;
  /** Serves until the runner stops, and then lets go of the folder. */
  serve(): Promise<'stopped' | 'replaced'>;
}

/** What `up` and `runner` both take from their flags. */
export interface MachineOptions {
  /** Where members reach instances, unless the Topology gives their host an `ip`. */
  address?: string;
  /** Only where shells are served. */
  doors?: Doors;
  cluster?: KubeConfig;
  /** Only with an engine. */
  containers?: ContainerOptions;
  /** An administrator's, where it is to boot servers through Nova. */
  openstack?: Credentials;
  /** Only where Nova's API is served. */
  compute?: ComputeEndpoint;
  /** Only where it is to launch instances on EC2. */
  ec2?: { region: string };
  /** In place of those that nvidia-smi lists. */
  gpus?: readonly string[];
  /** Where templates go. */
  outputs?: OutputSettings;
}

/** Serves the zone's cluster, if it has one, for as long as its runner serves. */
async function withCluster<T>({ cluster, ...post }: MachineOptions & ClusterPost, serving: Promise<T>): Promise<T> {
  if (!cluster) return serving;
  const stop = new AbortController();
  const served = import('./cluster/cluster.ts').then(({ serveCluster }) => serveCluster(cluster, post, stop.signal));
  return (await Promise.all([serving.finally(() => stop.abort()), served]))[0];
}

/** A runner on this machine, with its journal, its instances' logs and its hosts' files in `folder`. */
export async function openSite(
  folder: string,
  options: MachineOptions & { client: Client } & Pick<
      RunnerOptions,
      'zone' | 'pool' | 'offered' | 'say' | 'policy' | 'trustsAgent'
    >,
): Promise<Site> {
  const journal = await DiskJournal.open(join(folder, 'journal'));
  const monitor = new Monitor(folder);
  await monitor.refresh();
  const { client, doors } = options;
  const forMembers = (name: DriverName, driver: Driver): Driver => {
    const masks = new Masks(join(folder, 'masks', name));
    const guarded = withSecrets(driver, masks, (request) => client.secrets.values(runner.id, request));
    return doors?.around(guarded, (pass) => client.checkPass(runner.id, pass)) ?? guarded;
  };
  const container =
    options.containers &&
    new (await import('../drivers/container/container.ts')).ContainerDriver(
      join(folder, 'containers'),
      options.containers,
    );
  const ec2 =
    options.ec2 &&
    new (await import('../drivers/ec2/driver.ts')).Ec2Driver({
      stack: 'runner',
      runner: () => runner.id,
      client: options.ec2,
    });
  const { openstack: credentials } = options;
  const post = (): Post => ({ runner: runner.id, client: client.servers });
  const openstack =
    credentials &&
    (await (
      await import('../drivers/openstack/driver.ts')
    ).OpenStackDriver.open(join(folder, 'openstack'), {
      credentials,
      runner: () => runner.id,
      readZone: () => client.cloud.zone(runner.id),
      reportForeign: (foreign) => client.cloud.reportForeign(runner.id, foreign),
      requestOf: async (run) => (await import('./compute/boot.ts')).requestOf(run, post(), credentials),
      say: options.say,
    }));
  const gpus = options.gpus ?? (await queryGpus('uuid'));
  const runner: Runner = await Runner.open({
    ...options,
    gpus,
    journal,
    drivers: {
      simulated: new SimulatedDriver(),
      process: forMembers('process', new ProcessDriver(join(folder, 'instances'))),
      ...(container && { container: forMembers('container', container) }),
      ...(openstack && { openstack }),
      ...(ec2 && { ec2 }),
    },
    machine: hostname(),
    measure: () => monitor.take(),
    clock: systemClock,
    randomId,
    verifierFor,
    outputs: options.outputs && (await openOutputs(folder, options.outputs, options.say)),
  });
  const closed = new AbortController();
  if (openstack) {
    void runner.registered.then(() => openstack.serve(closed.signal));
    void runner.registered.then(() => options.compute?.serve(post(), () => openstack.foreign(), closed.signal));
  }
  return {
    runner,
    serve: () =>
      withCluster(options, runner.serve()).finally(() => {
        closed.abort();
        container?.close();
        return journal.close();
      }),
  };
}
