import type { KubeConfig } from '@kubernetes/client-node';
import type { Client } from '../../client/client.ts';
import { runController } from '../../client/controller.ts';
import { systemClock } from '../../model/clock.ts';
import { CLUSTER_FINALIZER } from '../../model/kubernetes.ts';
import { MINUTE } from '../../model/quantity.ts';
import { messageOf } from '../../model/records.ts';
import { ClusterApi } from './api.ts';
import { ClusterObjects } from './objects.ts';

export interface ClusterPost {
  client: Client;
  pool?: string;
  zone: string;
  say(message: string): void;
}

/** Serves a zone's Kubernetes cluster, as a controller like any other, until `signal` aborts. It never throws: leases go on without it. */
export async function serveCluster(
  config: KubeConfig,
  { client, pool, zone, say }: ClusterPost,
  signal: AbortSignal,
): Promise<void> {
  const objects = new ClusterObjects(new ClusterApi(config));
  const finalizer = { name: CLUSTER_FINALIZER, finalize: objects.finalize };
  say(
    `serving the cluster at ${config.getCurrentCluster()?.server}, for projects with ${zone ? `kubernetes.zone ${zone}` : 'kubernetes and no zone in it'}`,
  );
  while (!signal.aborted) {
    await runController({
      client,
      cluster: { pool, zone },
      reconcile: objects.reconcile,
      finalizer,
      say,
      signal,
    }).catch((error: unknown) => say(`the cluster is not served: ${messageOf(error)}`));
    await systemClock.sleep(MINUTE, signal);
  }
  objects.close();
}
