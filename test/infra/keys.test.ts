import { KMSClient } from '@aws-sdk/client-kms';
import { expect, test } from 'vitest';
import { optionsFrom } from '../../infra/options.ts';
import { KmsKeys } from '../../src/aws/kms-keys.ts';
import { answeredBy, emulatedKms } from '../aws/wire.ts';
import { ticketClaims } from '../support/tickets.ts';

test('signingKeys is a list of numbers, from -c or from cdk.json', () => {
  const read = (signingKeys) => optionsFrom({ signingKeys }).value?.signingKeys;
  expect([undefined, '2, 1', [2, 1], 3].map(read)).toEqual([[1], [2, 1], [2, 1], [3]]);
  expect(['', '1,1', '0', 'new', '1,2,3,4,5'].map(read).filter(Boolean)).toEqual([]);
});

test('at each step of a rotation in KMS, functions of the step before and after accept its tickets', async () => {
  const kms = { 1: emulatedKms(), 2: emulatedKms() };
  const client = new KMSClient(answeredBy((request) => kms[request.body.KeyId](request)));
  const steps = ['1', '1,2', '2,1', '2'].map((ids) => new KmsKeys(client, () => ids));
  const outcomes = async (signer) => {
    const ticket = await signer.sign(ticketClaims());
    return Promise.all(steps.map(async (keys) => (await keys.verify(ticket)).refusal?.code ?? 'good'));
  };
  expect(await outcomes(steps[1])).toEqual(['good', 'good', 'good', 'unknown-key']);
  expect(await outcomes(steps[2])).toEqual(['unknown-key', 'good', 'good', 'good']);
});
