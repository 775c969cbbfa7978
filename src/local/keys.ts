import { createPrivateKey, createPublicKey, generateKeyPairSync, sign } from 'node:crypto';
import pLimit from 'p-limit';
import type { KeyRing, Keys } from '../control/ports.ts';
import { publish, signClaims, verifierFor } from '../core/tickets/jws.ts';
import { type PublicKey, TICKET_TYPE } from '../model/tickets.ts';
import type { DataFolder } from './data-folder.ts';

export const newSigningKey = (): string =>
  generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();

/** Signs with a key in this process, where a deployed stack has KMS. The `earlier` keys only verify. */
export async function localKeys(pem: string, earlier: readonly PublicKey[] = []): Promise<Keys> {
  const key = createPrivateKey(pem);
  const current = await publish(createPublicKey(key).export({ format: 'jwk' }));
  // A crash within a rotation leaves the current key among the earlier ones.
  const published = [current, ...earlier.filter(({ kid }) => kid !== current.kid)];
  return {
    sign: (claims, type = TICKET_TYPE) =>
      signClaims(claims, type, current.kid, async (data) => sign('sha256', data, { key, dsaEncoding: 'ieee-p1363' })),
    verify: verifierFor(published),
    published: async () => published,
  };
}

/** The keys of a data folder. Of the earlier ones it keeps the public halves alone. */
export async function folderKeys(folder: Pick<DataFolder, 'get' | 'set'>): Promise<Keys> {
  const read = async (): Promise<Keys> => {
    const pem = (await folder.get('signingKey')) ?? newSigningKey();
    await folder.set('signingKey', pem);
    return localKeys(pem, await folder.get('earlierKeys'));
  };
  let keys = await read();
  const inTurn = pLimit(1);
  const change = (write: (published: PublicKey[]) => Promise<void>): Promise<void> =>
    inTurn(async () => {
      await write(await keys.published());
      keys = await read();
    });
  const ring: KeyRing = {
    rotate: (from) =>
      change(async (published) => {
        if (published[0]?.kid !== from) return;
        await folder.set('earlierKeys', published);
        await folder.set('signingKey', newSigningKey());
      }),
    retire: (kid) =>
      change(([, ...earlier]) =>
        folder.set(
          'earlierKeys',
          earlier.filter((key) => key.kid !== kid),
        ),
      ),
  };
  return {
    sign: (claims, type) => keys.sign(claims, type),
    verify: (jws) => keys.verify(jws),
    published: () => keys.published(),
    ring,
  };
}
