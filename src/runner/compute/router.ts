import pMap from 'p-map';
import { isMap } from '../../model/records.ts';
import type { QueuedServer } from '../../model/servers.ts';
import { type Cloud, createServers } from './create.ts';
import { isTrue } from './filters.ts';
import { queuedIdsIn, toNovaIds, toQueuedIds } from './ids.ts';
import type { Caller } from './keystone.ts';
import { listServers } from './list.ts';
import { type Ask, Fault, jsonOf, type Reply, type ServerPath, serverPathOf, withJson } from './messages.ts';
import type { Queue, Queues } from './queues.ts';
import { bootedView, unbootedView, usersMetadata } from './views.ts';

type Found = QueuedServer & { queue: Queue };

/** Each would give a server other room than its turn did. */
const ROUND_THE_QUEUE = ['resize', 'shelve', 'unshelve'];
const MOST_IDS = 100;

const isAdmin = ({ roles }: Caller): boolean => roles.includes('admin');

/** Nova cannot apply its policy to a server that it does not have. This is its default, and whoever could have made the server. */
const mayDelete = (caller: Caller, { roles }: QueuedServer): boolean =>
  isAdmin(caller) || caller.roles.includes('member') || roles.every((role) => caller.roles.includes(role));

function actionsIn(ask: Ask, path: ServerPath | undefined): string[] {
  const body = ask.method === 'POST' && path?.rest === '/action' ? jsonOf(ask) : undefined;
  return isMap(body) ? Object.keys(body) : [];
}

const deletes = (ask: Ask, path: ServerPath): boolean =>
  (ask.method === 'DELETE' && path.rest === '') || actionsIn(ask, path).includes('forceDelete');

/** Decides what of a request is the queue's, and leaves the rest to Nova. */
export class Router {
  constructor(
    private readonly cloud: Cloud,
    private readonly queues: Queues,
  ) {}

  async answer(ask: Ask): Promise<Reply> {
    const { method, url } = ask;
    const path = serverPathOf(url);
    if (path && path.id === undefined && method === 'POST') return this.#create(ask, path);
    if (path && (path.id ?? 'detail') === 'detail' && method === 'GET') return this.#list(ask, path);
    if (method === 'GET' && /\/os-(server-groups|simple-tenant-usage)\b/.test(url.pathname))
      return this.#translated(ask, await this.#find(await this.cloud.keystone.callerOf(ask), true));

    const ids = queuedIdsIn(url.href + (url.pathname.endsWith('/os-server-external-events') ? ask.body : ''));
    const caller = ids.length > 0 ? await this.cloud.keystone.callerOf(ask) : undefined;
    const named = caller ? await this.#find(caller, true, ids.slice(0, MOST_IDS)) : [];
    const server = named.find(({ id }) => id === path?.id);
    if (path && caller && server && server.state !== 'booted') return this.#unbooted(ask, path, caller, server);
    if (path) await this.#guard(ask, path, server?.novaId ?? path.id);
    return path && server ? this.#booted(ask, path, server) : this.#translated(ask, named);
  }

  /** The servers of the caller's project or, for an administrator who looks `everywhere`, of all. */
  async #find(caller: Caller, everywhere: boolean, ids: (string | undefined)[] = [undefined]): Promise<Found[]> {
    const seesAll = everywhere && isAdmin(caller);
    const queues = seesAll
      ? await this.queues.all()
      : [await this.queues.of(caller.project)].flatMap((one) => one ?? []);
    const asked = queues.flatMap((queue) => ids.map((id) => ({ queue, id })));
    const found = await pMap(
      asked,
      async ({ queue, id }) => (await queue.list(id)).map((each) => ({ ...each, queue })),
      { concurrency: 8 },
    );
    return found.flat().filter(({ tenantId }) => seesAll || tenantId === caller.project?.id);
  }

  async #create(ask: Ask, { base }: ServerPath): Promise<Reply> {
    const caller = await this.cloud.keystone.callerOf(ask);
    const queue = await this.queues.of(caller.project, 0);
    return queue ? createServers(this.cloud, ask, base, caller, queue) : this.cloud.nova.pass(ask);
  }

  async #list(ask: Ask, path: ServerPath): Promise<Reply> {
    const { nova, keystone } = this.cloud;
    const query = ask.url.searchParams;
    const everywhere = isTrue(query.get('all_tenants'));
    const found = await this.#find(await keystone.callerOf(ask), everywhere);
    const tenant = everywhere ? (query.get('project_id') ?? query.get('tenant_id')) : null;
    const queued = found.filter(({ tenantId }) => tenant === null || tenantId === tenant);
    const isPlain = queued.length === 0 && queuedIdsIn(query.get('marker') ?? '').length === 0;
    return isPlain ? nova.pass(ask) : listServers(nova, ask, path, queued);
  }

  /** By the server's project and not the caller's, and whichever of its ids is used. */
  async #guard(ask: Ask, path: ServerPath, novaId = ''): Promise<void> {
    const action = actionsIn(ask, path).find((name) => ROUND_THE_QUEUE.includes(name));
    if (!action) return;
    const { nova, keystone } = this.cloud;
    const url = new URL(`${path.base}/servers/${encodeURIComponent(novaId)}`);
    const shown = await nova.pass({ ...ask, method: 'GET', url, body: '' });
    if (shown.status !== 200) throw new Fault(shown.status, `Instance ${path.id} could not be found, or not be read.`);
    if (await this.queues.of(await keystone.tenant(JSON.parse(shown.body).server.tenant_id), 0))
      throw new Fault(403, `Cannot '${action}' a server of a project that takes turns. Create a new one instead.`);
  }

  /** Nova's answer, with ids changed on the way there and back. */
  async #translated(ask: Ask, servers: readonly QueuedServer[]): Promise<Reply> {
    const url = new URL(toNovaIds(ask.url.href, servers));
    const reply = await this.cloud.nova.pass({ ...ask, url, body: toNovaIds(ask.body, servers) });
    const { location } = reply.headers;
    const headers = { ...reply.headers, ...(location && { location: toQueuedIds(location, servers) }) };
    return { ...reply, headers, body: toQueuedIds(reply.body, servers) };
  }

  async #booted(ask: Ask, path: ServerPath, server: Found): Promise<Reply> {
    const reply = await this.#translated(ask, [server]);
    if (reply.status >= 300) return reply;
    // Were this lost, the driver would still see that the server is gone.
    if (deletes(ask, path)) await server.queue.delete(server.id).catch(() => {});
    const body = reply.body.startsWith('{') ? JSON.parse(reply.body) : {};
    if (body.server)
      return withJson(reply, reply.status, { server: bootedView(server, body.server, { ...path, reply }) });
    return body.metadata ? withJson(reply, reply.status, { metadata: usersMetadata(body.metadata) }) : reply;
  }

  /** Nova is asked for it all the same, and so judges the token, the path and the microversion. */
  async #unbooted(ask: Ask, path: ServerPath, caller: Caller, server: Found): Promise<Reply> {
    const url = new URL(`${path.base}/servers/${server.id}`);
    const reply = await this.cloud.nova.pass({ ...ask, method: 'GET', url, body: '' });
    if (reply.status !== 404 || server.state === 'ending') return reply;
    if (deletes(ask, path)) {
      if (!mayDelete(caller, server)) throw new Fault(403, 'Your roles do not allow deleting this server.');
      await server.queue.delete(server.id);
      return { status: ask.method === 'DELETE' ? 204 : 202, headers: reply.headers, body: '' };
    }
    const view = unbootedView(server, { base: path.base, reply });
    const readable: Record<string, object> = {
      '': { server: view },
      '/metadata': { metadata: server.metadata },
      '/tags': { tags: server.tags },
      '/ips': { addresses: {} },
    };
    const body = ask.method === 'GET' && readable[path.rest];
    if (body) return withJson(reply, 200, body);
    throw new Fault(
      409,
      `Instance ${server.id} has not booted, and can only be shown or deleted: ${server.reason.message}`,
    );
  }
}
