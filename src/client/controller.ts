import pLimit from 'p-limit';
import type { StoredResource } from '../model/api.ts';
import { type Clock, systemClock } from '../model/clock.ts';
import type { ResourceChange, Selection, StatusRequest } from '../model/controllers.ts';
import { HOUR, SECOND } from '../model/quantity.ts';
import { canonical, messageOf } from '../model/records.ts';
import type { Client } from './client.ts';
import { ApiError } from './connection.ts';

export interface Outcome {
  /** Replaces the status. */
  status?: Record<string, unknown>;
  /** Asks to be called again, even if nothing changes. From `finalize`, it means that the work is not done. */
  againInMs?: number;
}

/** Is called once at a time for each resource, and may be called twice for one change. `wake` asks for another call. */
export type Step = (resource: StoredResource, wake: () => void) => Promise<Outcome | undefined> | Outcome | undefined;

export interface ControllerOptions extends Selection {
  client: Client;
  reconcile: Step;
  /** Its name is on a resource before the first `reconcile`, and holds a deletion back until `finalize` is done. */
  finalizer?: { name: string; finalize: Step };
  signal?: AbortSignal;
  say?(message: string): void;
  clock?: Clock;
}

interface Tracked {
  /** None once it is gone. */
  resource?: StoredResource;
  /** The version that this controller's own last write replaced. The feed may yet bring it. */
  replaced?: string;
  /** Aborted when there is reason to look again. */
  news: AbortController;
}

/** The resource has a newer version, which the feed will bring. */
class Stale extends Error {}

const AT_ONCE = 8;
const NEVER = Number.POSITIVE_INFINITY;
const backOffMs = (failures: number): number => Math.min(2 ** failures * 250, 30 * SECOND);

/** Follows the feed, and keeps one loop for each resource, so that one that fails or waits holds up no other. */
class Controller {
  readonly #tracked = new Map<string, Tracked>();
  readonly #loops = new Set<Promise<void>>();
  readonly #limit = pLimit(AT_ONCE);
  readonly #clock: Clock;
  #stopped = false;

  constructor(private readonly options: ControllerOptions) {
    this.#clock = options.clock ?? systemClock;
  }

  async run(): Promise<void> {
    try {
      await this.#follow();
    } finally {
      this.#stopped = true;
      for (const { news } of this.#tracked.values()) news.abort();
      await Promise.all(this.#loops);
    }
  }

  async #follow(): Promise<void> {
    const { client, kinds, project, cluster, signal, say } = this.options;
    for (let cursor: string | undefined, failures = 0; !signal?.aborted; ) {
      let pauseMs: number;
      try {
        const answer = await client.resources.changes({ kinds, project, cluster, cursor });
        for (const change of answer.changes) this.#take(change);
        [cursor, pauseMs, failures] = [answer.cursor, answer.nextCallMs, 0];
      } catch (error) {
        if (error instanceof ApiError) throw error;
        if (failures === 0) say?.(`the server cannot be reached: ${messageOf(error)}`);
        pauseMs = backOffMs(++failures);
      }
      await this.#clock.sleep(pauseMs, signal);
    }
  }

  #take({ kind, project, name, resource }: ResourceChange): void {
    const title = `${kind} ${project}/${name}`;
    const known = this.#tracked.get(title);
    if (known) {
      const version = resource?.metadata.resourceVersion;
      if (version && (version === known.replaced || version === known.resource?.metadata.resourceVersion)) return;
      Object.assign(known, { resource, replaced: undefined });
      known.news.abort();
    } else if (resource) {
      const tracked = { resource, news: new AbortController() };
      this.#tracked.set(title, tracked);
      const loop = this.#tend(title, tracked).finally(() => this.#loops.delete(loop));
      this.#loops.add(loop);
    }
  }

  async #tend(title: string, tracked: Tracked): Promise<void> {
    for (let failures = 0; tracked.resource && !this.#stopped; ) {
      let pauseMs = NEVER;
      try {
        pauseMs = await this.#limit(() => this.#step(tracked));
        failures = 0;
      } catch (error) {
        if (!(error instanceof Stale)) {
          this.options.say?.(`${title}: ${messageOf(error)}`);
          pauseMs = backOffMs(++failures);
        }
      }
      const until = this.#clock.now() + pauseMs;
      const { signal } = tracked.news;
      while (tracked.resource && !signal.aborted && this.#clock.now() < until)
        await this.#clock.sleep(Math.min(until - this.#clock.now(), HOUR), signal);
    }
    this.#tracked.delete(title);
  }

  /** Returns how long to wait, if nothing changes. */
  async #step(tracked: Tracked): Promise<number> {
    const { reconcile, finalizer } = this.options;
    let { resource } = tracked;
    if (!resource || this.#stopped) return 0;
    tracked.news = new AbortController();
    const wake = (): void => tracked.news.abort();
    const { deleting, finalizers = [] } = resource.metadata;
    const isHeld = finalizer !== undefined && finalizers.includes(finalizer.name);
    if (deleting && !isHeld) return NEVER;
    if (finalizer && !isHeld)
      resource = await this.#write(tracked, resource, { finalizers: [...finalizers, finalizer.name] });

    const step = deleting && finalizer ? finalizer.finalize : reconcile;
    // A copy, so that a step that edits the status it was given is seen to have changed it.
    const { status, againInMs } = (await step(structuredClone(resource), wake)) ?? {};
    if (deleting && againInMs === undefined)
      await this.#write(tracked, resource, { finalizers: finalizers.filter((name) => name !== finalizer?.name) });
    else if (status && canonical(status) !== canonical(resource.status))
      await this.#write(tracked, resource, { status });
    return againInMs ?? NEVER;
  }

  async #write(
    tracked: Tracked,
    resource: StoredResource,
    change: Omit<StatusRequest, 'resourceVersion'>,
  ): Promise<StoredResource> {
    const written = await this.options.client.resources.writeStatus(resource, change).catch((error: unknown) => {
      throw error instanceof ApiError && (error.code === 'conflict' || error.code === 'not-found')
        ? new Stale()
        : error;
    });
    if (tracked.resource === resource)
      Object.assign(tracked, { resource: written, replaced: resource.metadata.resourceVersion });
    return written;
  }
}

/** Runs a controller until `signal` aborts. It outlasts a server that is away, and throws if its token is refused. */
export const runController = (options: ControllerOptions): Promise<void> => new Controller(options).run();
