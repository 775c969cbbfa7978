import { ApiError } from '../../client/connection.ts';
import type { Servers } from '../../client/servers.ts';
import { SECOND } from '../../model/quantity.ts';
import type { QueuedServer, ServerQueue, ServerRequest } from '../../model/servers.ts';
import type { Keystone, Tenant } from './keystone.ts';
import { Fault } from './messages.ts';

/** A runner, through which the endpoint reaches one pool. */
export interface Post {
  runner: string;
  client: Servers;
}

/** One project's servers, in the control plane. */
export interface Queue extends ServerQueue {
  post: Post;
  list(id?: string): Promise<QueuedServer[]>;
  create(id: string, request: ServerRequest): Promise<void>;
  delete(id: string): Promise<void>;
}

const FRESH_MS = 2 * SECOND;

function queueAt(post: Post, { project, keystone }: ServerQueue): Queue {
  const { client, runner } = post;
  return {
    post,
    project,
    keystone,
    list: (id) => client.list(runner, project, id),
    create: (id, request) => client.create(runner, project, id, request),
    delete: (id) => client.delete(runner, project, id),
  };
}

/** Which projects queue. While the control plane is away the last answer holds, so that the others still have plain Nova. */
export class Queues {
  readonly #known = new Map<Post, { at: number; queues: Queue[] } | undefined>();

  constructor(private readonly keystone: Keystone) {}

  add(post: Post): void {
    this.#known.set(post, undefined);
  }

  remove(post: Post): void {
    this.#known.delete(post);
  }

  async all(freshMs = FRESH_MS): Promise<Queue[]> {
    if (this.#known.size === 0) throw new Fault(503, 'Fairslice has no pool to queue servers in yet.');
    return (await Promise.all([...this.#known.keys()].map((post) => this.#of(post, freshMs)))).flat();
  }

  async of(tenant: Tenant | undefined, freshMs?: number): Promise<Queue | undefined> {
    return tenant && this.keystone.firstNaming(await this.all(freshMs), tenant);
  }

  async #of(post: Post, freshMs: number): Promise<Queue[]> {
    const last = this.#known.get(post);
    if (last && Date.now() - last.at < freshMs) return last.queues;
    const queues = await post.client.queues(post.runner).then(
      (all) => all.map((each) => queueAt(post, each)),
      (error: unknown) => {
        if (error instanceof ApiError && error.code === 'no-cloud') return [];
        if (last) return last.queues;
        throw error;
      },
    );
    if (this.#known.has(post)) this.#known.set(post, { at: Date.now(), queues });
    return queues;
  }
}
