import { PoolState } from '../../core/pool/state.ts';
import type { Checkpoint } from '../../model/ledger.ts';
import type { Key, Services, Store } from '../ports.ts';
import { sha256 } from '../storage/items.ts';
import { DamagedValue, type Packed, packText, unpackText } from '../storage/packed.ts';
import { assertReadable } from './entries.ts';
import { type Pool, partitionOf } from './pools.ts';

interface CheckpointItem extends Key {
  version: number;
  seq: number;
  digest: string;
  body: Packed;
}

const keyFor = (pool: Pool): Key => ({ pk: partitionOf(pool), sk: 'checkpoint' });

export function restore({ changes }: Checkpoint): PoolState {
  const state = new PoolState();
  for (const change of changes) state.apply(change);
  return state;
}

async function open(store: Store, pool: Pool, item: CheckpointItem): Promise<Checkpoint> {
  assertReadable(item.version, `the checkpoint of ${pool.name}`);
  const json = await unpackText(store, item.body);
  if (sha256(json) !== item.digest) throw new DamagedValue(`the checkpoint of ${pool.name} is damaged`);
  return JSON.parse(json) as Checkpoint;
}

export async function readCheckpoint(store: Store, pool: Pool): Promise<Checkpoint | undefined> {
  const item = await store.get<CheckpointItem>('ledger', keyFor(pool));
  return item && open(store, pool, item);
}

export const checkpointSeq = async (store: Store, pool: Pool): Promise<number> =>
  (await store.get<CheckpointItem>('ledger', keyFor(pool)))?.seq ?? 0;

/** Publishes a checkpoint only after reading it back and rebuilding the same state from it, since compaction trusts it. */
export async function writeCheckpoint(services: Services, pool: Pool, checkpoint: Checkpoint): Promise<void> {
  const { seq, version } = checkpoint;
  const key = keyFor(pool);
  const json = JSON.stringify(checkpoint);
  const item = {
    ...key,
    version,
    seq,
    digest: sha256(json),
    body: await packText(services, json, { table: 'ledger', ...key }),
  };
  const stored = await open(services.store, pool, item);
  if (JSON.stringify({ ...stored, changes: restore(stored).snapshot() }) !== json) {
    throw new Error(`checkpoint ${seq} of ${pool.name} does not rebuild the state that it was made from`);
  }
  await services.store.put<CheckpointItem>('ledger', item, { seq: { below: seq } });
}
