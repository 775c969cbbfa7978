import pMap from 'p-map';
import { groupBy } from '../../model/records.ts';
import { STRAYS_NAMED, type StrayReport } from '../../model/servers.ts';
import type { Keystone } from './keystone.ts';
import type { Queue } from './queues.ts';

export interface Foreign {
  id: string;
  tenant_id: string;
}

/** Of the servers that the driver did not start, those of projects that should have queued. */
export async function findStrays(
  keystone: Keystone,
  queues: readonly Queue[],
  foreign: readonly Foreign[],
): Promise<StrayReport> {
  const ofTenant = async ([id, servers]: [string, Foreign[]]): Promise<StrayReport['servers']> => {
    const tenant = await keystone.tenant(id);
    const queue = tenant && (await keystone.firstNaming(queues, tenant));
    if (!queue) return [];
    // Another runner of the same cloud may have booted some.
    const booted = new Set((await queue.list()).map(({ novaId }) => novaId));
    return servers
      .filter((server) => !booted.has(server.id))
      .map((server) => ({ project: queue.project, id: server.id }));
  };
  const strays = (
    await pMap(
      groupBy(foreign, ({ tenant_id }) => tenant_id),
      ofTenant,
      { concurrency: 4 },
    )
  ).flat();
  return { count: strays.length, servers: strays.slice(0, STRAYS_NAMED) };
}
