import { ensure } from '../../model/records.ts';
import type { ClusterApi } from './api.ts';

interface Watched {
  wakers: Map<string, () => void>;
  stream?: Promise<AbortController | undefined>;
}

/** One watch on the cluster for each kind and namespace in use. They are hints: one that ends is begun by the next look. */
export class Watches {
  readonly #lists = new Map<string, Watched>();

  constructor(
    private readonly api: ClusterApi,
    private readonly labelSelector: string,
  ) {}

  add(list: string, name: string, wake: () => void): void {
    const watched = ensure(this.#lists, list, (): Watched => ({ wakers: new Map() }));
    watched.wakers.set(name, wake);
    const ended = (): undefined => {
      watched.stream = undefined;
    };
    watched.stream ??= this.api
      .watch(list, this.labelSelector, (changed) => watched.wakers.get(changed)?.(), ended)
      .catch(ended);
  }

  remove(list: string, name: string): void {
    const watched = this.#lists.get(list);
    watched?.wakers.delete(name);
    if (watched?.wakers.size === 0) this.#end(list);
  }

  close(): void {
    for (const list of this.#lists.keys()) this.#end(list);
  }

  #end(list: string): void {
    void this.#lists.get(list)?.stream?.then((stream) => stream?.abort());
    this.#lists.delete(list);
  }
}
