import { createPrivateKey, createPublicKey, generateKeyPairSync, sign } from 'node:crypto';
import type { Keys } from '../control/ports.ts';
import { publish, signClaims, verifierFor } from '../core/tickets/jws.ts';
import { TICKET_TYPE } from '../model/tickets.ts';

export const newSigningKey = (): string =>
  generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();

/** Signs with a key in this process, where a deployed stack has KMS. */
export async function localKeys(pem: string): Promise<Keys> {
  const key = createPrivateKey(pem);
  const published = await publish(createPublicKey(key).export({ format: 'jwk' }));
  return {
    sign: (claims, type = TICKET_TYPE) =>
      signClaims(claims, type, published.kid, async (data) => sign('sha256', data, { key, dsaEncoding: 'ieee-p1363' })),
    verify: verifierFor([published]),
    published: async () => [published],
  };
}
