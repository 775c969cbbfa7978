import type { QueuedServer } from '../../model/servers.ts';
import { toQueuedIds } from './ids.ts';
import { type Reply, speaks } from './messages.ts';

// A queued server as Nova's API would show it.

export interface View extends Record<string, unknown> {
  id: string;
  name: string;
  created: string;
  metadata?: Record<string, string>;
}

/** Metadata under this prefix is Fairslice's. */
export const OUR_PREFIX = 'fairslice:';
/** On each server that is tried for a request, so that those which come to nothing can be left out of lists. */
export const REQUEST_KEY = `${OUR_PREFIX}request`;

/** Where the client is, and an answer of Nova's that tells the microversion. */
export interface Viewer {
  base: string;
  reply: Reply;
}

const bookmark = (base: string, path: string): object => ({
  rel: 'bookmark',
  href: `${base.replace(/\/v2(\.1)?(?=(\/[^/]*)?$)/, '')}/${path}`,
});

export const linksOf = (base: string, id: string): object[] => [
  { rel: 'self', href: `${base}/servers/${id}` },
  bookmark(base, `servers/${id}`),
];

function flavorOf({ flavor: { id, name, extraSpecs, ...size } }: QueuedServer, { base, reply }: Viewer): object {
  return speaks(reply, 47)
    ? { ...size, original_name: name, extra_specs: extraSpecs }
    : { id, links: [bookmark(base, `flavors/${id}`)] };
}

export const inSeconds = (instant: string): string => instant.replace(/\.\d+Z$/, 'Z');

export const statesOf = ({ state }: QueuedServer): { status: string; vm: string; task: string | null } =>
  state === 'failed'
    ? { status: 'ERROR', vm: 'error', task: null }
    : { status: 'BUILD', vm: 'building', task: 'scheduling' };

/** Of one that waits or has failed, of which Nova knows nothing. */
export function unbootedView(server: QueuedServer, viewer: Viewer): View {
  const { id, name, image, reason } = server;
  const { base, reply } = viewer;
  const { status, vm, task } = statesOf(server);
  const created = inSeconds(server.createdAt);
  return {
    id,
    name,
    status,
    created,
    updated: created,
    tenant_id: server.tenantId,
    user_id: server.userId,
    metadata: server.metadata,
    hostId: '',
    image: image ? { id: image, links: [bookmark(base, `images/${image}`)] } : '',
    flavor: flavorOf(server, viewer),
    addresses: {},
    accessIPv4: '',
    accessIPv6: '',
    links: linksOf(base, id),
    key_name: server.keyName ?? null,
    config_drive: '',
    'OS-DCF:diskConfig': 'MANUAL',
    'OS-EXT-AZ:availability_zone': server.availabilityZone ?? '',
    'OS-EXT-STS:vm_state': vm,
    'OS-EXT-STS:task_state': task,
    'OS-EXT-STS:power_state': 0,
    'OS-SRV-USG:launched_at': null,
    'OS-SRV-USG:terminated_at': null,
    'os-extended-volumes:volumes_attached': [],
    ...(speaks(reply, 9) && { locked: false }),
    ...(speaks(reply, 19) && { description: server.description ?? null }),
    ...(speaks(reply, 26) && { tags: server.tags }),
    ...(server.state === 'failed'
      ? { fault: { code: 500, created, message: reason.message } }
      : { progress: 0, [`${OUR_PREFIX}reason`]: reason.message }),
  };
}

export const usersMetadata = (metadata: Record<string, string> = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(metadata).filter(([key]) => !key.startsWith(OUR_PREFIX)));

/** Nova's own view, with the id, the flavor and the time of what was asked for. */
export function bootedView(server: QueuedServer, novas: View, viewer: Viewer): View {
  return {
    ...JSON.parse(toQueuedIds(JSON.stringify(novas), [server])),
    created: inSeconds(server.createdAt),
    flavor: flavorOf(server, viewer),
    metadata: usersMetadata(novas.metadata),
    [`${OUR_PREFIX}nova_id`]: server.novaId,
  };
}
