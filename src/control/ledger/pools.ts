import pMap from 'p-map';
import { must } from '../../model/records.ts';
import type { Key, Services, Store } from '../ports.ts';
import { IS_NEW, queryAll } from '../storage/items.ts';

/** A pool's name, and which life of it this is. A restore starts a new one, where no earlier writer can reach. */
export interface Pool {
  name: string;
  incarnation: string;
}

type PoolItem = Key & Pool;

const keyFor = (name: string): Key => ({ pk: 'pool', sk: name });

export const findPool = (store: Store, name: string): Promise<Pool | undefined> =>
  store.get<PoolItem>('documents', keyFor(name));

/** A pool's item never changes, so a warm function reads it once. */
const known = new WeakMap<Store, Map<string, Pool>>();

export async function getPool(store: Store, name: string): Promise<Pool> {
  const pools = known.get(store) ?? new Map<string, Pool>();
  const pool = pools.get(name) ?? must(await findPool(store, name), `pool ${name}`);
  known.set(store, pools.set(name, pool));
  return pool;
}

/** Every pool that there has been: a ledger outlives its Topology. */
export const listPools = (store: Store): Promise<Pool[]> => queryAll<PoolItem>(store, 'documents', 'pool');

export async function ensurePool({ store, randomId }: Services, name: string): Promise<void> {
  await store.put<PoolItem>('documents', { ...keyFor(name), name, incarnation: randomId() }, IS_NEW);
}

export const partitionOf = ({ name, incarnation }: Pool): string => `${name}#${incarnation}`;

/** Does the work for every pool, and only then throws for those where it failed. */
export async function forEachPool({ store }: Services, work: (pool: Pool) => Promise<void>): Promise<void> {
  await pMap(await listPools(store), work, { concurrency: 3, stopOnError: false });
}
