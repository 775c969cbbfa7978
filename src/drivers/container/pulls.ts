import { parseReference } from '../../model/image-references.ts';
import { messageOf, must } from '../../model/records.ts';
import { Unavailable } from '../driver.ts';
import { authFor, type RegistryLogins } from './credentials.ts';
import type { Engine } from './engine.ts';

interface Pull {
  image: string;
  abort: AbortController;
  outcome?: { error?: Error };
}

/** Engines pass on a registry's rate limit as text alone. */
const isPassing = (error: unknown): boolean =>
  error instanceof Unavailable || /too ?many ?requests/i.test(messageOf(error));

/** Pulls images in the background, once for all the containers that wait for each. */
export class Pulls {
  /** By the container that waits for it. */
  readonly #pulls = new Map<string, Pull>();

  constructor(
    private readonly engine: Engine,
    private readonly readLogins: () => Promise<RegistryLogins>,
  ) {}

  isAwaitedBy(container: string): boolean {
    const pull = this.#pulls.get(container);
    return pull !== undefined && !pull.outcome;
  }

  /** Whether the image is there. If not, a pull is under way, and the first call after it throws if it failed. */
  async isReady(container: string, image: string, always: boolean): Promise<boolean> {
    const pull = this.#pulls.get(container);
    if (pull && !pull.outcome) return false;
    this.#pulls.delete(container);
    if (pull?.outcome?.error) throw pull.outcome.error;
    if (pull || (!always && (await this.engine.hasImage(image)))) return true;
    const shared = [...this.#pulls.values()].find((each) => each.image === image && !each.outcome);
    this.#pulls.set(container, shared ?? this.#begin(image));
    return false;
  }

  abandon(container: string): void {
    const pull = this.#pulls.get(container);
    this.#pulls.delete(container);
    if (pull && ![...this.#pulls.values()].includes(pull)) pull.abort.abort();
  }

  close(): void {
    for (const container of [...this.#pulls.keys()]) this.abandon(container);
  }

  #begin(image: string): Pull {
    const pull: Pull = { image, abort: new AbortController() };
    void this.#fetch(pull).then((error) => {
      pull.outcome = { error };
    });
    return pull;
  }

  async #fetch({ image, abort }: Pull): Promise<Error | undefined> {
    try {
      const reference = must(parseReference(image), 'image');
      await this.engine.pull(reference, authFor(reference, await this.readLogins()), abort.signal);
      // A stream that was cut ends as a whole one does.
      if (!(await this.engine.hasImage(image))) throw new Unavailable('the pull broke off');
      return undefined;
    } catch (error) {
      return new (isPassing(error) ? Unavailable : Error)(`could not pull ${image}: ${messageOf(error)}`);
    }
  }
}
