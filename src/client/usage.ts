import { UsageReport } from '../core/usage/report.ts';
import { batches } from '../model/records.ts';
import { ACCOUNTS_PER_IMPORT, type ImportRequest, type UsageQuery, type UsageRow } from '../model/usage.ts';
import type { Connection } from './connection.ts';

export async function reportUsage(connection: Connection, query: UsageQuery): Promise<UsageRow[]> {
  return new UsageReport().add(await connection.pages<UsageRow>('/v1/usage', query)).rows();
}

export async function importUsage(connection: Connection, request: ImportRequest): Promise<number> {
  let imported = 0;
  for (const accounts of batches(request.accounts, ACCOUNTS_PER_IMPORT)) {
    const body = { ...request, accounts };
    imported += (await connection.call<{ imported: number }>({ method: 'POST', path: '/v1/usage', body })).imported;
  }
  return imported;
}
