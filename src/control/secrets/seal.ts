import { createCipheriv, createDecipheriv, createHash } from 'node:crypto';
import { must } from '../../model/records.ts';
import type { Key, Services } from '../ports.ts';
import { IS_NEW } from '../storage/items.ts';

// The key is in `tokens` and the sealed values are in `documents`, so neither table, nor a copy of it, gives one away.

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const KEY_ITEM = { pk: 'sealing', sk: 'key' };

type KeyItem = Key & { key: string };

const randomBytes = ({ randomId }: Services): Buffer =>
  createHash('sha256')
    .update(Array.from({ length: 4 }, randomId).join(''))
    .digest();

/** The first secret makes the key. Of two that race, both read the winner's. */
async function keyOf(services: Services): Promise<Buffer> {
  const read = (): Promise<KeyItem | undefined> => services.store.get<KeyItem>('tokens', KEY_ITEM);
  let item = await read();
  if (!item) {
    await services.store.put<KeyItem>('tokens', { ...KEY_ITEM, key: randomBytes(services).toString('base64') }, IS_NEW);
    item = await read();
  }
  return Buffer.from(must(item, 'sealing key').key, 'base64');
}

/** A value opens only under the item's key that it was sealed for, so it cannot be moved to another user or project. */
const bindingOf = ({ pk, sk }: Key): Buffer => Buffer.from(JSON.stringify([pk, sk]));

export async function seal(services: Services, item: Key, value: string): Promise<string> {
  const nonce = randomBytes(services).subarray(0, NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, await keyOf(services), nonce).setAAD(bindingOf(item));
  return Buffer.concat([nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()]).toString('base64');
}

export async function unseal(services: Services, item: Key, sealed: string): Promise<string> {
  const bytes = Buffer.from(sealed, 'base64');
  const decipher = createDecipheriv(CIPHER, await keyOf(services), bytes.subarray(0, NONCE_BYTES));
  decipher.setAAD(bindingOf(item)).setAuthTag(bytes.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
}
