import { p256 } from '@noble/curves/nist.js';
import { calculateJwkThumbprint, exportJWK, generateKeyPair, importJWK, jwtVerify, SignJWT } from 'jose';
import { describe, expect, test } from 'vitest';
import { checkChain } from '../../../src/core/delegation/chain.ts';
import { thumbprintOf } from '../../../src/core/delegation/keys.ts';
import { readChain } from '../../../src/core/delegation/split.ts';
import { sliceSpec } from '../../../src/model/kinds/slice.ts';
import { HOUR, MINUTE } from '../../../src/model/quantity.ts';
import { Admission } from '../../../src/runner/admission.ts';
import { withRoots } from '../../../src/runner/chains.ts';
import { attempt, forge, give, heldSlice, Lender, linksOf, person, presented } from './holders.ts';

const pool = new Lender({ cpu: 4, count: 2, depth: 2 }, [4, 4]);
const root = pool.root();
const main = (cpu, hosts) => ({ groups: { main: { amounts: { cpu: cpu * 1000 }, hosts } } });
const check = (request, now = 0) => checkChain(pool.claims(), request, 'redeem', now).refusal;

describe('a chain', () => {
  test('is verified by a stock library, link by link', async () => {
    const [, ...parts] = (await give(await give(root, 'bo'), 'cy', { cpu: 1 })).split('~');
    let { jwk } = pool.claims().cnf;
    for (const part of parts) {
      const { payload, protectedHeader } = await jwtVerify(part, await importJWK(jwk, 'ES256'), {
        currentDate: new Date(0),
      });
      expect(protectedHeader.kid).toBe(await calculateJwkThumbprint(jwk));
      jwk = payload.cnf.jwk;
    }
    expect(jwk).toEqual(person('cy').holder.key);
  });

  test("takes a stock library's keys and signatures", async () => {
    const { publicKey, privateKey } = await generateKeyPair('ES256');
    const ticket = await forge(root, { cnf: { jwk: await exportJWK(publicKey) } });
    for (let i = 0; i < 8; i++) {
      const proof = await new SignJWT({ part: linksOf(ticket)[1].id, action: 'redeem', iat: 0 })
        .setProtectedHeader({ alg: 'ES256', typ: 'fairslice-proof+jwt' })
        .sign(privateKey);
      expect(check({ ticket, proof })).toBeUndefined();
    }
  });

  test("is the same part under its signature's other form", async () => {
    const ticket = await give(root, 'bo');
    const cut = ticket.lastIndexOf('.') + 1;
    const { r, s } = p256.Signature.fromBytes(Buffer.from(ticket.slice(cut), 'base64url'));
    const other = Buffer.from(new p256.Signature(r, p256.Point.Fn.ORDER - s).toBytes()).toString('base64url');
    expect(linksOf(ticket.slice(0, cut) + other)[1].id).toBe(linksOf(ticket)[1].id);
  });

  test.each([
    ['more of a resource', 'widened', () => forge(root, main(5, { h0: 1 }))],
    ['another resource', 'widened', () => forge(root, { groups: { main: { amounts: { gpu: 1 }, hosts: { h0: 1 } } } })],
    ['more instances', 'widened', () => forge(root, main(1, { h0: 2 }))],
    ['another host', 'widened', () => forge(root, main(1, { constructor: 1 }))],
    ['another group', 'widened', () => forge(root, { groups: { other: main(1, { h0: 1 }).groups.main } })],
    ['a later end', 'widened', () => forge(root, { exp: 3601 })],
    ['a negative amount', 'malformed-ticket', () => forge(root, main(-1, { h0: 1 }))],
    ['no instances', 'malformed-ticket', () => forge(root, main(1, {}))],
    ['a tail of nonsense', 'malformed-ticket', () => `${root}~x.y.z`],
    ["a stranger's signature", 'broken-chain', () => forge(root, {}, person('eve').key)],
    ['a link left out', 'broken-chain', async () => (await give(await give(root, 'bo'), 'cy')).replace(/~[^~]+/, '')],
    ["its parent's depth", 'too-deep', () => forge(root, { depth: 2 })],
    ['a level too many', 'too-deep', async () => forge(await give(root, 'bo', { depth: 0 }), {})],
  ])('with %s is refused as %s', async (_, code, make) => {
    expect(check({ ticket: await make(), proof: '' }).code).toBe(code);
  });

  test('is redeemed only with its own key, for that purpose, in its time', async () => {
    const [ticket, sibling] = [await give(root, 'bo', { endsAt: MINUTE }), await give(root, 'bo')];
    expect(check(await presented(ticket), MINUTE - 1)).toBeUndefined();
    expect(check(await presented(ticket), MINUTE).code).toBe('part-expired');
    expect(check(await presented(ticket, {}, person('ana').key)).code).toBe('wrong-key');
    expect(check(await presented(ticket, { action: 'status' })).code).toBe('bad-proof');
    expect(check({ ...(await presented(sibling)), ticket }).code).toBe('bad-proof');
  });
});

test('a split comes out of what earlier parts leave', async () => {
  const beside = [];
  for (const cpu of [3, 3, 1]) beside.push(await give(root, 'bo', { cpu, count: 1, beside }));
  expect(beside.map((chain) => linksOf(chain)[1].groups.main.hosts)).toEqual([{ h0: 1 }, { h1: 1 }, { h0: 1 }]);
  expect((await attempt(root, 'cy', { cpu: 2, beside })).refusal.code).toBe('overdrawn');
  for (const wish of [{ cpu: 5 }, { count: 3 }, { hosts: ['h9'] }, { group: 'x' }, { endsAt: 2 * HOUR }])
    expect((await attempt(root, 'cy', wish)).refusal.code).toBe('widened');
  expect(readChain('nonsense').refusal.code).toBe('malformed-ticket');
});

test.each([
  [{ launch: 'auto' }, 'needs launch: manual'],
  [{ class: 'best-effort' }, 'best-effort'],
  [{ groups: { pair: { count: 2, active: 1 } } }, 'roles'],
  [{ groups: { some: { count: 2, minCount: 1 } } }, 'minCount'],
  [{ duration: 'unlimited' }, 'no end'],
  [{ funding: { p: '50%', q: '50%' } }, 'funding'],
  [{ holder: { name: 'ana', key: person('ana').key } }, 'private key'],
])('a slice with a holder refuses %j', (changes, message) => {
  expect(sliceSpec.safeParse({ ...heldSlice().document.spec, ...changes }).error.issues[0].message).toContain(message);
});

describe('a site', () => {
  /** What a control plane that checked nothing else would send for this part. */
  async function setFor(ticket, uid) {
    const careless = new Lender({ cpu: 4 }, [16]);
    await careless.redeem(ticket);
    return { ...careless.claims('s-1'), uid };
  }

  function admit(leases, claims) {
    const admission = new Admission(leases, { runner: 'r', zone: '', cursor: 0, drivers: ['simulated'], now: 0 });
    admission.take([{ claims }], []);
    for (const [id, lease] of admission.changed) leases.set(id, JSON.parse(JSON.stringify(lease)));
    return leases.get(`${claims.uid}.0`).reason;
  }

  const lender = new Lender({ cpu: 4 }, [16]);

  test('names whoever gave out too much, from its own journal', async () => {
    const leases = new Map();
    const first = await setFor(await give(lender.root(), 'bo', { cpu: 3 }), 'a');
    expect([admit(leases, first), admit(leases, first)]).toEqual([undefined, undefined]);
    expect(admit(leases, { ...first, uid: 'b' }).code).toBe('already-redeemed');
    expect(admit(leases, await setFor(await give(lender.root(), 'cy', { cpu: 2 }), 'c'))).toEqual({
      code: 'overdrawn',
      message: expect.stringContaining(`ana (key ${thumbprintOf(person('ana').key)}) gave out more than it held`),
    });
    expect(admit(leases, await setFor(await give(lender.root(), 'di', { cpu: 1 }), 'd'))).toBeUndefined();
  });

  test('refuses tickets that their chain does not bear out', async () => {
    const ticket = await give(lender.root(), 'bo', { cpu: 1, endsAt: MINUTE });
    const set = await setFor(ticket, 'a');
    const codeOf = (claims) => admit(new Map(), claims)?.code;
    expect(codeOf({ ...set, groups: { main: { amounts: { cpu: 2000 } } } })).toBe('widened');
    expect(codeOf({ ...set, exp: 61 })).toBe('widened');
    expect(codeOf({ ...set, project: 'other' })).toBe('widened');
    expect(codeOf({ ...set, chain: await presented(ticket, {}, person('eve').key) })).toBe('wrong-key');
    expect(codeOf(lender.claims())).toBe('proof-required');
    const refusal = { code: 'bad-signature' };
    expect(await withRoots(async (jws) => (jws === 'set' ? { claims: set } : { refusal }))('set')).toEqual({ refusal });
  });
});
