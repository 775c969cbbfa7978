import { gzipSync } from 'node:zlib';
import { UPLOAD_PART_BYTES, type UploadRef } from '../model/api.ts';
import { ApiError, type Connection, Unreachable } from './connection.ts';

const INLINE_BYTES = 2 ** 20;

/** Uploads a list in parts, if it is too large to go in the request that it is for. */
export async function uploadIfLarge(connection: Connection, list: readonly unknown[]): Promise<UploadRef | undefined> {
  const json = Buffer.from(JSON.stringify(list));
  if (json.length <= INLINE_BYTES) return undefined;
  const gzip = gzipSync(json);
  const upload = { id: connection.randomId(), parts: Math.ceil(gzip.length / UPLOAD_PART_BYTES) };
  for (let part = 0; part < upload.parts; part++) {
    const data = gzip.subarray(part * UPLOAD_PART_BYTES, (part + 1) * UPLOAD_PART_BYTES).toString('base64');
    await connection.call({ method: 'PUT', path: `/v1/uploads/${upload.id}/${part}`, body: { data } });
  }
  return upload;
}

/** Frees the room of an upload that has served. If that fails, it expires. */
export async function discard(connection: Connection, upload: UploadRef | undefined): Promise<void> {
  try {
    for (let part = 0; upload && part < upload.parts; part++)
      await connection.call({ method: 'DELETE', path: `/v1/uploads/${upload.id}/${part}` });
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof Unreachable)) throw error;
  }
}
