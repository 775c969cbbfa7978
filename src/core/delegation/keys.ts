import { p256 } from '@noble/curves/nist.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { base64url, decodeJwt, decodeProtectedHeader } from 'jose';
import type { z } from 'zod';
import type { PrivateJwk, PublicJwk } from '../../model/delegation.ts';
import { canonical } from '../../model/records.ts';
import { TICKET_ALGORITHM } from '../../model/tickets.ts';
import { signClaims } from '../tickets/jws.ts';

// Holders' keys. WebCrypto has to be awaited, and a site's admission is one step that cannot wait.

const utf8 = (text: string): Uint8Array => new TextEncoder().encode(text);

export const digest = (text: string): string => base64url.encode(sha256(utf8(text)));

export const publicOf = ({ kty, crv, x, y }: PublicJwk | PrivateJwk): PublicJwk => ({ kty, crv, x, y });

/** RFC 7638. */
export const thumbprintOf = (key: PublicJwk | PrivateJwk): string => digest(canonical(publicOf(key)));

/** `seed` is 48 random bytes. */
export function keyFrom(seed: Uint8Array): PrivateJwk {
  const { secretKey } = p256.keygen(seed);
  const point = p256.getPublicKey(secretKey, false);
  const [x, y] = [base64url.encode(point.slice(1, 33)), base64url.encode(point.slice(33))];
  return { kty: 'EC', crv: 'P-256', x, y, d: base64url.encode(secretKey) };
}

export const signWith = (key: PrivateJwk, type: string, claims: object): Promise<string> =>
  signClaims(claims, type, thumbprintOf(key), async (data) => p256.sign(data, base64url.decode(key.d)));

/** What a signature covers. One message has many valid ECDSA signatures, so an id must come from this alone. */
export const signedText = (jws: string): string => jws.slice(0, jws.lastIndexOf('.'));

export function isSignedBy({ x, y }: PublicJwk, jws: string): boolean {
  const text = signedText(jws);
  try {
    const point = Uint8Array.of(4, ...base64url.decode(x), ...base64url.decode(y));
    // JOSE takes either of a signature's two forms.
    return p256.verify(base64url.decode(jws.slice(text.length + 1)), utf8(text), point, { lowS: false });
  } catch {
    return false;
  }
}

/** The claims of a JWS of one type, unverified. Nothing, if it is anything else. */
export function claimsOf<Claims>(jws: string, type: string, schema: z.ZodType<Claims>): Claims | undefined {
  try {
    const { alg, typ, crit } = decodeProtectedHeader(jws);
    return alg === TICKET_ALGORITHM && typ === type && !crit ? schema.safeParse(decodeJwt(jws)).data : undefined;
  } catch {
    return undefined;
  }
}
