import { gunzipSync } from 'node:zlib';
import { z } from 'zod';
import { type ApiResponse, MOST_UPLOAD_PARTS, type UploadRef, uploadId, uploadPart } from '../../model/api.ts';
import { numeric } from '../../model/fields.ts';
import { LIMITS } from '../../model/limits.ts';
import { DAY } from '../../model/quantity.ts';
import { requireProject } from '../access/rights.ts';
import { badRequest, bodyOf, type Call, checked, ok, parseJson } from '../api/call.ts';
import type { Due, Key } from '../ports.ts';
import { expiring } from '../storage/items.ts';

interface PartItem extends Key, Due {
  data: Uint8Array;
}

const partNumber = numeric(
  z
    .number()
    .int()
    .min(0)
    .max(MOST_UPLOAD_PARTS - 1),
);

/** The token's id is in the key, so nobody can read or spoil another's upload. */
const partKey = ({ tokenId }: Call, id: string, part: number): Key => ({
  pk: `upload#${tokenId}#${id}#${part}`,
  sk: 'part',
});

const keyOfRoute = (call: Call): Key =>
  partKey(call, checked(uploadId, call.params.id, 'id'), checked(partNumber, call.params.part, 'part'));

export async function putUploadPart(call: Call): Promise<ApiResponse> {
  requireProject(call.principal, undefined);
  const key = keyOfRoute(call);
  const data = Buffer.from(bodyOf(call, uploadPart).data, 'base64');
  await call.services.store.put<PartItem>('chunks', { ...key, data, ...expiring(call.services.clock.now() + DAY) });
  return ok({});
}

/** A part that nobody deletes expires. */
export async function deleteUploadPart(call: Call): Promise<ApiResponse> {
  requireProject(call.principal, undefined);
  await call.services.store.delete('chunks', keyOfRoute(call));
  return ok({});
}

/** The parts, joined, are a gzipped JSON list. */
export async function readUpload(call: Call, { id, parts }: UploadRef): Promise<unknown[]> {
  const keys = Array.from({ length: parts }, (_, part) => partKey(call, id, part));
  const items = await call.services.store.getMany<PartItem>('chunks', keys);
  const data = items.map((item, part) => {
    if (!item) throw badRequest(`part ${part} of upload ${id} is missing`);
    return item.data;
  });
  let json: string;
  try {
    json = gunzipSync(Buffer.concat(data), { maxOutputLength: LIMITS.fileBytes }).toString();
  } catch {
    throw badRequest(`upload ${id} is not gzip, or holds more than ${LIMITS.fileBytes / 2 ** 20} MiB`);
  }
  const documents = parseJson(json);
  if (Array.isArray(documents)) return documents;
  throw badRequest(`upload ${id} is not a list`);
}
