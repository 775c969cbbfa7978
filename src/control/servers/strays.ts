import type { ApiResponse } from '../../model/api.ts';
import { HOUR } from '../../model/quantity.ts';
import { type StrayReport, strayReport } from '../../model/servers.ts';
import { bodyOf, type Call, ok } from '../api/call.ts';
import type { Due, Key, Services } from '../ports.ts';
import { expiring, queryAll } from '../storage/items.ts';
import { findPost } from './routes.ts';

/** What one zone's compute endpoint last found. It expires, so that an endpoint that is no longer served is forgotten. */
interface StraysItem extends Key, Due, StrayReport {}

const straysOf = (pool: string): string => `strays#${pool}`;

export async function takeStrays(call: Call): Promise<ApiResponse> {
  const { store, clock } = call.services;
  const { pool, zone } = (await findPost(call)).runner;
  const report = { ...bodyOf(call, strayReport), ...expiring(clock.now() + HOUR) };
  await store.put<StraysItem>('documents', { pk: straysOf(pool), sk: `zone ${zone}`, ...report });
  return ok({});
}

export const readStrays = ({ store }: Services, pool: string): Promise<StrayReport[]> =>
  queryAll<StraysItem>(store, 'documents', straysOf(pool));
