import type { JoinedHost } from '../../model/joining.ts';
import type { Cordon, Gate } from '../../model/ledger.ts';
import type { Key, Services, Store } from '../ports.ts';
import { type Packed, pack, unpack } from '../storage/packed.ts';
import { findPool, type Pool, partitionOf } from './pools.ts';

// Copies of what was closed in a pool and what joined it, for `api`, which must work while `placement` does not.

interface Copied {
  gates: Gate[];
  cordons: Cordon[];
  joined: JoinedHost[];
}

interface CopyItem extends Key {
  seq: number;
  body: Packed;
}

export async function writeCopy<Name extends keyof Copied>(
  services: Services,
  pool: Pool,
  name: Name,
  records: Copied[Name],
  seq: number,
): Promise<void> {
  const key = { pk: partitionOf(pool), sk: name };
  const body = await pack(services, records, { table: 'ledger', ...key });
  await services.store.put<CopyItem>('ledger', { ...key, seq, body }, { seq: { below: seq } });
}

export async function readCopy<Name extends keyof Copied>(store: Store, pool: Pool, name: Name): Promise<Copied[Name]> {
  const item = await store.get<CopyItem>('ledger', { pk: partitionOf(pool), sk: name });
  return item ? unpack<Copied[Name]>(store, item.body) : [];
}

/** The hosts that joined the pool of that name, if there is one. */
export async function readJoined(store: Store, name: string): Promise<JoinedHost[]> {
  const pool = await findPool(store, name);
  return pool ? readCopy(store, pool, 'joined') : [];
}
