import { describe, expect, test } from 'vitest';
import { localKeys, newSigningKey } from '../../src/local/keys.ts';
import { Admission } from '../../src/runner/admission.ts';
import { ticketClaims as claims } from '../support/tickets.ts';

const NOW = 1_000_000;
const SITE = { runner: 'here', zone: '', cursor: 0, drivers: ['process'], now: NOW };

function outcomes(...steps) {
  const admission = new Admission(new Map(), SITE);
  for (const step of steps) typeof step === 'function' ? step(admission) : admission.take([{ claims: step }], []);
  return Object.fromEntries(
    [...admission.changed].map(([id, { reason, end, terms }]) => [id, reason?.code ?? (end ? 'ended' : terms.endsAt)]),
  );
}

describe('admission', () => {
  test.each([
    ['is for another runner', { aud: 'there' }, 'other-runner'],
    ['is past its time to redeem', { redeemBy: 1000 }, 'ticket-expired'],
    ['is past its end', { exp: 999 }, 'ticket-expired'],
    ['needs a driver that is not here', { driver: 'ec2' }, 'no-driver'],
  ])('refuses a ticket that %s', (_, changes, code) => {
    expect(outcomes(claims(changes))).toEqual({ 'a.0': code });
  });

  test('refuses a whole set for which a host has too little room', () => {
    expect(outcomes(claims(), claims({ uid: 'b', count: 2 }))).toEqual({
      'a.0': 2e6,
      'b.0': 'no-room',
      'b.1': 'no-room',
    });
  });

  test('gives a ticket that comes again new terms, even after its time to redeem, and no second lease', () => {
    expect(outcomes(claims({ count: 2 }), claims({ count: 2, exp: 3000, redeemBy: 1 }))).toEqual({
      'a.0': 3e6,
      'a.1': 3e6,
    });
  });

  test('lets no forged ticket change a lease', () => {
    const forge = (admission) =>
      admission.take([{ claims: claims({ exp: 9000 }), forged: { code: 'bad-signature', message: '' } }], []);
    expect(outcomes(claims(), forge)).toEqual({ 'a.0': 2e6 });
  });

  test('starts nothing that was recalled first', () => {
    expect(outcomes((admission) => admission.take([], [{ uid: 'a', serial: 0 }]), claims())).toEqual({
      'a.0': 'ended',
    });
  });
});

test('verifying names what is wrong with a ticket', async () => {
  const [ours, theirs] = await Promise.all([localKeys(newSigningKey()), localKeys(newSigningKey())]);
  const good = await ours.sign(claims());
  const [header, , signature] = good.split('.');
  const altered = [header, (await ours.sign(claims({ exp: 9000 }))).split('.')[1], signature].join('.');
  const verified = await Promise.all([good, altered, await theirs.sign(claims()), 'text'].map(ours.verify));
  expect(verified.map(({ refusal }) => refusal?.code)).toEqual([
    undefined,
    'bad-signature',
    'unknown-key',
    'malformed-ticket',
  ]);
  expect(verified[0].claims).toEqual(claims());
});
