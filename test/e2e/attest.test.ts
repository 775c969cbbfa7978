import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { createLocalJWKSet, decodeJwt, jwtVerify } from 'jose';
import { expect } from 'vitest';
import { checkAttestation } from '../../src/core/attestation/verdicts.ts';
import { document, project, slice } from '../support/documents.ts';
import { Lab } from '../support/lab.ts';
import { test } from '../support/lab-test.ts';

const SITES = ['padua', 'lyon', 'bonn', 'oslo'];

const backbone = (delay) =>
  document('Topology', 'grid', {
    levels: ['site'],
    zones: SITES.map((name) => ({ name, availability: '99%', hosts: [{ name: 'bigbox', resources: { cpu: 4 } }] })),
    links: SITES.slice(1).map((name) => ({ between: ['padua', name], delay })),
  });

const placement = { within: SITES, spread: 'site', maxDelay: '10ms', minAvailability: '99.99%' };
const pbx = (count) => slice('pbx', { count, placement, restart: 'always' });
const running = (count) => (status) => status.instances.filter(({ phase }) => phase === 'Running').length === count;

test('a record covers each placement as it was, names nothing real, and outlives the slice and the stack', async ({
  lab,
  onTestFinished,
}) => {
  await lab.up();
  await lab.apply(backbone('4ms'), project('physics'), project('rivals'), slice('secret', { project: 'rivals' }));
  const [ana, rival] = await Promise.all(
    ['physics', 'rivals'].map(async (project) =>
      lab.clientFor((await lab.client.createToken({ project, user: 'ana' })).token),
    ),
  );
  await ana.apply([pbx(2)]);
  await lab.reach('pbx', 'Running');
  const first = await ana.attest('pbx');
  expect(await ana.attest('pbx')).toBe(first);
  await expect(rival.attest('pbx', { project: 'physics' })).rejects.toMatchObject({ status: 403 });
  await expect(rival.attest('secret', { uid: decodeJwt(first).uid })).rejects.toMatchObject({ code: 'not-placed' });
  await expect(ana.redeem(first)).rejects.toMatchObject({ code: 'malformed-ticket' });

  await lab.apply(backbone('3ms'));
  await ana.apply([pbx(3)]);
  const { instances } = await lab.when('pbx', running(3));
  await lab.client.hosts.drain(instances[1].host);
  await lab.when('pbx', (status) => status.instances.every(({ host }) => host !== instances[1].host));
  await lab.end('pbx');
  await lab.reach('pbx', 'Ended');

  const shown = await lab.run(['attest', 'slice', 'pbx', '--out', 'pbx.jws']);
  expect(shown).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/main +minAvailability +99.99% +99.9999% +met/),
  });
  const jws = readFileSync(join(lab.folder, 'pbx.jws'), 'utf8').trim();
  const jwks = await (await fetch(`${lab.server.url}/v1/jwks`)).json();
  const { payload } = await jwtVerify(jws, createLocalJWKSet(jwks), { typ: 'fairslice-attestation+jwt' });
  expect(JSON.stringify(payload)).not.toMatch(/padua|lyon|bonn|oslo|bigbox|grid|rivals|secret/);
  expect(payload.complete).toBe(true);
  expect(
    payload.placements.map(({ cause, instances, topology }) => [cause, instances.length, topology.links[0].delay]),
  ).toEqual([
    ['grant', 2, '4ms'],
    ['growth', 3, '3ms'],
    ['replacement', 3, '3ms'],
  ]);

  await ana.apply([pbx(2)]);
  await lab.reach('pbx', 'Ticketed');
  expect(decodeJwt(await ana.attest('pbx')).placements).toHaveLength(1);
  expect(await ana.attest('pbx', { uid: payload.uid })).toBe(jws);

  const restored = new Lab();
  onTestFinished(() => restored.close());
  await restored.up();
  await restored.client.restore('b', await Readable.from(lab.client.backUp()).toArray());
  const again = await restored.client.attest('pbx', { project: 'physics', uid: payload.uid });
  expect(decodeJwt(again).placements).toEqual(payload.placements);

  expect((await checkAttestation(again, jwks.keys)).refusal.code).toBe('unknown-key');

  lab.write('keys.json', (await lab.run(['attest', 'keys'])).stdout);
  await lab.kill(lab.server.child);
  const verify = (input) => lab.run(['attest', 'verify', '-', '--keys', 'keys.json', '--json'], { input });
  const forged = jws.split('.').with(1, first.split('.')[1]).join('.');
  expect(await Promise.all([jws, forged, 'hello'].map(verify))).toMatchObject([
    { code: 0, json: { verified: true, met: true } },
    { code: 1, json: { verified: false, reason: { code: 'bad-signature' } } },
    { code: 2 },
  ]);
});
