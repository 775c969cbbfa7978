import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';
import type { Client } from '../client/client.ts';
import { ApiError, Unreachable } from '../client/connection.ts';
import { randomId } from '../model/clock.ts';
import type { Machine, Membership } from '../model/joining.ts';
import { type Amounts, formatAmounts, parseAmounts } from '../model/quantity.ts';

const saved = z.object({
  key: z.string(),
  host: z
    .object({ pool: z.string(), address: z.string(), token: z.string(), offered: z.record(z.string(), z.number()) })
    .optional(),
});

type Saved = z.infer<typeof saved>;
export type OwnHost = Membership & { offered: Amounts };

export interface JoinOptions {
  /** With no token, the client of the join token. */
  clientFor(token?: string): Pick<Client, 'hosts'>;
  machine: Machine;
  say(message: string): void;
}

async function load(path: string): Promise<Saved | undefined> {
  if (!existsSync(path)) return undefined;
  const text = await readFile(path, 'utf8');
  try {
    return saved.parse(JSON.parse(text));
  } catch {
    throw new Error(`${path} is damaged; have an operator delete the host, delete this file, and join again`);
  }
}

/**
 * Joins this machine to a pool, or tells the pool of its new size. It is kept apart from the journal, which a
 * restore makes void: the machine still has its host afterwards.
 */
export async function joinPool(folder: string, { clientFor, machine, say }: JoinOptions): Promise<OwnHost> {
  const path = join(folder, 'host.json');
  const save = (value: Saved): Promise<void> => writeFileAtomic(path, `${JSON.stringify(value)}\n`, { mode: 0o600 });
  const { key, host: known } = (await load(path)) ?? { key: randomId() + randomId() + randomId() };
  const ask = async (token?: string): Promise<OwnHost> => {
    const membership = await clientFor(token).hosts.join({ key, host: machine });
    const host = { ...membership, offered: parseAmounts(machine.resources) };
    await save({ key, host });
    say(`${token ? 'measured' : 'joined as'} host ${host.address}: ${formatAmounts(host.offered)}`);
    return host;
  };
  if (!known) {
    // The key is on disk first, or a lost answer would leave a host that no machine can have.
    await save({ key });
    return ask();
  }
  try {
    return await ask(known.token);
  } catch (error) {
    if (error instanceof ApiError && ['host-removed', 'unknown-token'].includes(error.code)) return ask();
    if (!(error instanceof Unreachable || (error instanceof ApiError && error.status === 409))) throw error;
    // It may have leases to look after.
    say(`host ${known.address} stays as it was until the next start: ${error.message}`);
    return known;
  }
}
