import { type ChangeResult, DOCUMENTS_PER_REQUEST } from '../model/api.ts';
import type { BackupRecord } from '../model/backup.ts';
import { isMap } from '../model/records.ts';
import type { Connection } from './connection.ts';
import { uploadIfLarge } from './uploads.ts';

const BATCH_CHARACTERS = 4_000_000;

export async function* backUp(connection: Connection): AsyncGenerator<BackupRecord> {
  for (const section of await connection.pages<string>('/v1/backup'))
    yield* connection.items<BackupRecord>('/v1/backup', { section });
}

const stageOf = (record: BackupRecord): unknown =>
  record.type === 'document' && isMap(record.document)
    ? `${record.document.apiVersion} ${record.document.kind}`
    : record.type;

/** Records of one type and kind at a time, since each must be in place before the next. */
async function* inBatches(records: AsyncIterable<BackupRecord>): AsyncGenerator<BackupRecord[]> {
  let batch: BackupRecord[] = [];
  let characters = 0;
  for await (const record of records) {
    const isFull = batch.length >= DOCUMENTS_PER_REQUEST || characters >= BATCH_CHARACTERS;
    if (isFull || stageOf(record) !== stageOf(batch[0] ?? record)) {
      yield batch;
      [batch, characters] = [[], 0];
    }
    batch.push(record);
    characters += JSON.stringify(record).length;
  }
  if (batch.length > 0) yield batch;
}

/** Returns what became of each document that `placement` had to decide again. */
export async function restore(
  connection: Connection,
  backup: string,
  records: AsyncIterable<BackupRecord>,
): Promise<ChangeResult[]> {
  const results: ChangeResult[] = [];
  for await (const items of inBatches(records)) {
    const upload = await uploadIfLarge(connection, items);
    const body = upload ? { backup, upload } : { backup, items };
    results.push(
      ...(await connection.call<{ results: ChangeResult[] }>({ method: 'POST', path: '/v1/restore', body })).results,
    );
  }
  return results;
}
