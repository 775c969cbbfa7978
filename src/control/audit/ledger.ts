import { z } from 'zod';
import type { ApiResponse, Page } from '../../model/api.ts';
import type { Anchors, StoredEntry } from '../../model/audit.ts';
import * as field from '../../model/fields.ts';
import { requireOperator } from '../access/rights.ts';
import { type Call, checked, ok } from '../api/call.ts';
import { checkpointSeq, readCheckpoint } from '../ledger/checkpoints.ts';
import { readCursor } from '../ledger/cursor.ts';
import { type EntryItem, entryKey, itemsAfter } from '../ledger/entries.ts';
import { getPool, type Pool } from '../ledger/pools.ts';
import type { Store } from '../ports.ts';
import { resolveZone } from '../runners/zones.ts';
import { DamagedValue, unpackText } from '../storage/packed.ts';

// The ledger as it is stored. The caller verifies it, so that no function's time limit bounds its length.

const PAGE_ENTRIES = 1000;
const PAGE_CHARACTERS = 1_500_000;
const position = field.numeric(z.number().int().min(0)).optional();

export async function auditedPool(call: Call): Promise<Pool> {
  requireOperator(call.principal, 'audit a pool');
  const { pool } = await resolveZone(call, checked(field.name.optional(), call.request.query.pool, 'pool'), '');
  return getPool(call.services.store, pool);
}

function unlessDamaged(error: unknown): undefined {
  if (error instanceof DamagedValue) return undefined;
  throw error;
}

export async function readAnchors(call: Call): Promise<ApiResponse> {
  const { store } = call.services;
  const pool = await auditedPool(call);
  const [{ seq, hash }, stored] = await Promise.all([readCursor(store, pool), checkpointSeq(store, pool)]);
  const isWanted = call.request.query.checkpoint !== 'false';
  const checkpoint = isWanted ? await readCheckpoint(store, pool).catch(unlessDamaged) : undefined;
  const anchors = { pool: pool.name, cursor: { seq, hash }, checkpointSeq: checkpoint?.seq ?? stored, checkpoint };
  return ok(anchors satisfies Anchors);
}

async function storedEntry(store: Store, { seq, hash, body }: EntryItem): Promise<StoredEntry> {
  if (!body) return { seq, hash };
  const json = await unpackText(store, body).catch(unlessDamaged);
  return json === undefined ? { seq, hash, damaged: true } : { seq, hash, json };
}

export async function readEntries(call: Call): Promise<ApiResponse> {
  const { store } = call.services;
  const pool = await auditedPool(call);
  let last = checked(position, call.request.query.after, 'after') ?? 0;
  const { items, more } = await itemsAfter(store, pool, last, PAGE_ENTRIES);
  const page: Page<StoredEntry> = { items: [] };
  let characters = 0;
  for (const item of items) {
    // A query is no snapshot: it can pass a place just before that entry and the next are written.
    const overtaken = item.seq !== last + 1 && (await store.get('ledger', entryKey(pool, last + 1)));
    if (overtaken || characters >= PAGE_CHARACTERS) return ok({ ...page, next: String(last) });
    const entry = await storedEntry(store, item);
    page.items.push(entry);
    characters += entry.json?.length ?? 0;
    last = item.seq;
  }
  // With an entry missing, a page can end its bucket and not know it.
  const goesOn = more || (items.length > 0 && entryKey(pool, last).pk !== entryKey(pool, last + 1).pk);
  return ok({ ...page, next: goesOn ? String(last) : undefined });
}
