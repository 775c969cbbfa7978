import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { Client } from '../client/client.ts';
import type { Transport } from '../client/transport.ts';
import { issueToken, tokenKey } from '../control/access/tokens.ts';
import { listPools } from '../control/ledger/pools.ts';
import type { Services } from '../control/ports.ts';
import { DAY } from '../model/quantity.ts';
import { ensure } from '../model/records.ts';
import type { Runner } from '../runner/runner.ts';
import { type MachineOptions, openSite } from '../runner/site.ts';

interface Started {
  runner: Runner;
  /** Resolves when it has stopped. */
  done: Promise<unknown>;
}

/** A runner for each pool, which serves every host that no runner of a nearer zone does. */
export class EmbeddedRunners {
  readonly #started = new Map<string, Promise<Started | undefined>>();
  #closed = false;

  constructor(
    private readonly services: Services,
    private readonly transport: Transport,
    private readonly folder: string,
    private readonly machine?: MachineOptions,
  ) {}

  /** Resolves once every pool has a registered runner. */
  async cover(): Promise<void> {
    for (const { name } of await listPools(this.services.store)) {
      if (this.#closed) return;
      await ensure(this.#started, name, () => this.#start(name).catch((error: unknown) => this.#failed(name, error)));
    }
  }

  async wake(): Promise<void> {
    for (const started of this.#started.values()) (await started)?.runner.wake();
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const started of this.#started.values()) {
      const { runner, done } = (await started) ?? {};
      runner?.stop();
      await done;
    }
  }

  #failed(pool: string, error: unknown): undefined {
    this.services.log.warn('the embedded runner stopped, and will start again', { pool, error });
    this.#started.delete(pool);
  }

  async #start(pool: string): Promise<Started> {
    const { store, log } = this.services;
    // The secret lives in this process alone. The id is the same at each start, so the last start's token is replaced.
    const id = `embedded${createHash('sha256').update(pool).digest('hex').slice(0, 12)}`;
    await store.delete('tokens', tokenKey(id));
    const { token } = await issueToken(this.services, { role: 'runner', pool, zone: '' }, 365 * DAY, { id });
    const client = new Client({ transport: this.transport, token });
    const say = (message: string): void => log.info(message, { pool });
    const { runner, serve } = await openSite(join(this.folder, pool), { ...this.machine, client, pool, zone: '', say });
    const done = serve().catch((error: unknown) => this.#failed(pool, error));
    await Promise.race([runner.registered, done]);
    return { runner, done };
  }
}
