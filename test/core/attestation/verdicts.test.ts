import fc from 'fast-check';
import { expect, test } from 'vitest';
import { disclose } from '../../../src/core/attestation/evidence.ts';
import { checkAttestation, verdictsOn } from '../../../src/core/attestation/verdicts.ts';
import { judge } from '../../../src/core/placement/judge.ts';
import { ZoneTree } from '../../../src/core/zones/tree.ts';
import { localKeys, newSigningKey } from '../../../src/local/keys.ts';
import { ATTESTATION_TYPE } from '../../../src/model/attestation.ts';
import { hostAddresses, optional, SEEDED, topologies } from '../trees.ts';

const level = optional(fc.constantFrom('site', 'rack', 'host'));
const bounds = {
  maxDelay: optional(fc.nat(12).map((ms) => `${ms}ms`)),
  minBandwidth: optional(fc.constantFrom('1Gbps', '3Gbps')),
};
const group = fc.record({
  placement: fc.record({
    within: optional(fc.subarray(['s0', 's1', 's0.r0', 's1.h0'], { minLength: 1 })),
    labels: optional(fc.record({ colour: fc.constantFrom('red', 'blue') })),
    spread: level,
    balance: level,
    together: level,
    minAvailability: optional(fc.constantFrom(0.5, 0.9)),
    ...bounds,
  }),
});
const slices = fc.record({
  groups: fc.record({ a: group, b: group, c: group }),
  placement: fc.record({
    between: fc.tuple(fc.record({ groups: fc.constant(['a', 'c']), apart: level, together: level, ...bounds })),
    chains: fc.tuple(fc.record({ groups: fc.constant(['a', 'b', 'c']), ...bounds })),
  }),
});

const stored = (value) => JSON.parse(JSON.stringify(value));

test('every rule, kept or broken, has the same verdict and figure under pseudonyms as on the real tree', () => {
  const seats = fc.array(fc.nat(5), { minLength: 3, maxLength: 15, size: 'max' });
  const outcomes = new Set();
  fc.assert(
    fc.property(topologies, slices, seats, (topology, spec, picks) => {
      const [tree, addresses] = [new ZoneTree(topology), hostAddresses(topology)];
      const instances = picks.map((pick, i) => ({
        group: 'abc'[i % 3],
        index: i,
        host: addresses[pick % addresses.length],
      }));
      const hostsOf = (name) => instances.filter(({ group }) => group === name).map(({ host }) => tree.host(host));
      const real = judge(spec, new Map([...'abc'].map((name) => [name, hostsOf(name)])), tree);
      const shown = verdictsOn(stored(disclose(spec, instances, tree)));
      const gist = (verdicts) =>
        stored(verdicts).map(({ asked: _, found, ...rest }) => ({ ...rest, found: found?.toPrecision(12) }));
      expect(gist(shown)).toEqual(gist(real));
      for (const { rule, met } of shown) outcomes.add(`${rule} ${met}`);
    }),
    SEEDED,
  );
  // Nine rules, each seen both ways.
  expect(outcomes.size).toBe(18);
});

const keys = await localKeys(newSigningKey());
const published = await keys.published();

function recordOf(count, placement) {
  const hosts = Array.from({ length: count }, (_, i) => ({ name: `n${i}`, delay: '1ms', resources: {} }));
  const instances = hosts.map(({ name }, index) => ({ group: 'g', index, host: name }));
  const shown = disclose({ groups: { g: { count, placement } } }, instances, new ZoneTree({ hosts }));
  const evidence = { at: '2026-01-01T00:00:00.000Z', cause: 'grant', attempt: 1, serial: 0, ...shown };
  const placements = [{ ...evidence, verdicts: verdictsOn(evidence) }];
  return { iat: 0, project: 'p', slice: 's', uid: 'u', complete: true, placements };
}

test('a record of 10,000 instances holds', async () => {
  const jws = await keys.sign(recordOf(10_000, { spread: 'host', maxDelay: '2ms' }), ATTESTATION_TYPE);
  const { record } = await checkAttestation(jws, published);
  expect(record.placements[0].verdicts).toMatchObject([{ met: true }, { met: true, found: 2 }]);
});

test('a verdict that the figures do not bear out is refused, though it is signed', async () => {
  const record = recordOf(2, { maxDelay: '1ms' });
  Object.assign(record.placements[0].verdicts[0], { met: true, found: 1 });
  const { refusal } = await checkAttestation(await keys.sign(record, ATTESTATION_TYPE), published);
  expect(refusal.code).toBe('wrong-verdict');
});

test('typ alone keeps tickets and attestations apart, even for claims that would do as both', async () => {
  const times = { exp: 1, redeemBy: 1, graceSeconds: 1 };
  const both = { ...recordOf(1, {}), ...times, aud: 'r', sub: 'ana', pool: 'lab', attempt: 1, groups: {}, tickets: [] };
  const [ticket, attestation] = [await keys.sign(both), await keys.sign(both, ATTESTATION_TYPE)];
  expect((await keys.verify(ticket)).claims.uid).toBe('u');
  expect((await keys.verify(attestation)).refusal.code).toBe('malformed-ticket');
  expect((await checkAttestation(attestation, published)).record.uid).toBe('u');
  expect((await checkAttestation(ticket, published)).refusal.code).toBe('malformed-attestation');
});
