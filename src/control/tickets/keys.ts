import type { ApiResponse } from '../../model/api.ts';
import { listChoices } from '../../model/problems.ts';
import { requireOperator } from '../access/rights.ts';
import { type Call, Denied, type OpenCall, ok } from '../api/call.ts';
import type { KeyRing } from '../ports.ts';

export const listKeys = async ({ services }: OpenCall): Promise<ApiResponse> =>
  ok({ keys: await services.keys.published() });

/** The ring, and the place in it of the key that the route names. */
async function findKey({ services, principal, params }: Call): Promise<{ ring: KeyRing; kid: string; signs: boolean }> {
  requireOperator(principal, 'change the signing keys');
  const { ring } = services.keys;
  if (!ring)
    throw new Denied(
      409,
      'keys-in-kms',
      "a deployed stack's keys change with its option signingKeys: see docs/tickets.md",
    );
  const kids = (await services.keys.published()).map(({ kid }) => kid);
  const kid = kids.find((each) => each === params.kid);
  if (!kid) throw new Denied(404, 'not-found', `there is no key "${params.kid}" (${listChoices(kids)})`);
  return { ring, kid, signs: kid === kids[0] };
}

/** The route names the key to replace, so a request that is repeated makes one new key. */
export async function rotateKey(call: Call): Promise<ApiResponse> {
  const { ring, kid } = await findKey(call);
  await ring.rotate(kid);
  return listKeys(call);
}

export async function retireKey(call: Call): Promise<ApiResponse> {
  const { ring, kid, signs } = await findKey(call);
  if (signs) throw new Denied(409, 'key-in-use', `key ${kid} is the one that signs; rotate first`);
  await ring.retire(kid);
  return listKeys(call);
}
