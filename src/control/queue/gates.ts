import type { Gate } from '../../model/ledger.ts';
import { type Pool, partitionOf } from '../ledger/pools.ts';
import type { Key, Services, Store } from '../ports.ts';
import { type Packed, pack, unpack } from '../storage/packed.ts';

// A copy of a pool's gates, for `doctor` and `backup`, which must work while `placement` does not.

interface GatesItem extends Key {
  seq: number;
  body: Packed;
}

const keyFor = (pool: Pool): Key => ({ pk: partitionOf(pool), sk: 'gates' });

export async function projectGates(services: Services, pool: Pool, gates: Gate[], seq: number): Promise<void> {
  const key = keyFor(pool);
  const body = await pack(services, gates, { table: 'ledger', ...key });
  await services.store.put<GatesItem>('ledger', { ...key, seq, body }, { seq: { below: seq } });
}

export async function readGates(store: Store, pool: Pool): Promise<Gate[]> {
  const item = await store.get<GatesItem>('ledger', keyFor(pool));
  return item ? unpack<Gate[]>(store, item.body) : [];
}
