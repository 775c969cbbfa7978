import type { SliceStatus } from '../../model/api.ts';
import { formatInstant, MINUTE, type Quantity } from '../../model/quantity.ts';
import type { QueuedServer, ServerFacts } from '../../model/servers.ts';
import { type DocumentItem, documentKey } from '../documents/items.ts';
import { sliceStatus } from '../documents/read.ts';
import type { Due, Key, Services } from '../ports.ts';
import { erase } from '../secrets/items.ts';
import { inParallel } from '../storage/items.ts';

/** A server that a compute endpoint took. Its state is that of the slice of its name, and is not stored here. */
export interface ServerItem extends Key, Due {
  project: string;
  /** Of the runner that took it. */
  zone: string;
  owner: string;
  createdAt: number;
  facts: ServerFacts;
  resources: Record<string, Quantity>;
}

/** Apart from its server's item, so that a list does not read it. */
export interface RequestItem extends Key, Due {
  sealed: string;
}

export const serversOf = (project: string): string => `servers#${project}`;
export const serverKey = (project: string, id: string): Key => ({ pk: serversOf(project), sk: id });
export const requestKey = (project: string, id: string): Key => ({ pk: `requests#${project}`, sk: id });

/** A forgotten server leaves an empty item, until `sweep` comes. */
export const isKept = (item: Partial<ServerItem> | undefined): item is ServerItem => item?.facts !== undefined;

export const forget = (services: Services, { project, sk }: ServerItem): Promise<void> =>
  erase(services, [requestKey(project, sk), serverKey(project, sk)]);

/** An item is written before its slice. One that still has none after this long is from a call that died. */
const SLICE_DUE_MS = 10 * MINUTE;

/** None once it is gone. One that failed to boot stays until it is deleted, as one in ERROR does at Nova. */
function stateOf(slice: DocumentItem, status: SliceStatus): Pick<QueuedServer, 'state' | 'novaId'> | undefined {
  const { phase, instances } = status;
  const isDeleted = slice.action === 'delete';
  const hasRun = instances.some(({ startedAt }) => startedAt !== undefined);
  if (phase === 'Ended') return undefined;
  if (phase === 'Failed' || phase === 'Rejected') return isDeleted || hasRun ? undefined : { state: 'failed' };
  if (phase === 'Ending' || isDeleted) return { state: 'ending' };
  const novaId = instances.find((each) => each.phase === 'Running' && each.driver === 'openstack')?.outputs?.serverId;
  return novaId === undefined ? { state: 'waiting' } : { state: 'booted', novaId: String(novaId) };
}

/** These servers as their slices have them now. Those that are gone are forgotten, requests and all. */
export async function describeServers(services: Services, items: readonly ServerItem[]): Promise<QueuedServer[]> {
  const { store, clock } = services;
  const slices = await store.getMany<DocumentItem>(
    'documents',
    items.map(({ project, sk: name }) => documentKey({ kind: 'Slice', project, name })),
  );
  const servers = await inParallel(items, async (item, i): Promise<QueuedServer[]> => {
    const slice = slices[i];
    if (!slice && clock.now() < item.createdAt + SLICE_DUE_MS) return [];
    const status = slice && (await sliceStatus(store, slice));
    const state = slice && status && stateOf(slice, status);
    if (!state) return forget(services, item).then(() => []);
    const { sk: id, project, facts, createdAt } = item;
    return [{ ...facts, ...state, id, project, createdAt: formatInstant(createdAt), reason: status.reason }];
  });
  return servers.flat();
}
