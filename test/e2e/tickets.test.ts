import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createRemoteJWKSet, decodeJwt, decodeProtectedHeader, jwtVerify } from 'jose';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { localKeys, newSigningKey } from '../../src/local/keys.ts';
import { document, project, slice, topology, zone } from '../support/documents.ts';
import { Lab } from '../support/lab.ts';
import { openLine } from '../support/line.ts';
import { until } from '../support/processes.ts';
import { altered } from '../support/tickets.ts';

const lab = new Lab();
const SKEWS = { ahead: 60_000, behind: -60_000 };
const RESOURCES = { cpu: '500m', memory: '1Gi', disk: '2GB', bandwidth: '100Mbps' };

beforeAll(async () => {
  await lab.up();
  const host = { name: 'h1', resources: { cpu: 8, memory: '8Gi', disk: '1TB', bandwidth: '1Gbps' } };
  await lab.apply(
    topology(
      { name: 'main', driver: 'process', hosts: [host] },
      ...['padua', ...Object.keys(SKEWS)].map((name) => zone(name, 'process', 1, 4)),
    ),
    document('Policy', 'lab', { gracePeriod: '1s' }),
    ['physics', 'home', 'banned'].map((name) => project(name)),
    lab.image(
      'job',
      `note() { command -p date +%s >>$FAIRSLICE_SLICE; }; trap 'note; exit' TERM; note; sleep 600 & wait`,
    ),
  );
});
afterAll(() => lab.close());

async function ticketFor(name, options) {
  await lab.apply(slice(name, { launch: 'manual', within: 'main', image: 'job', resources: RESOURCES, ...options }));
  return (await lab.reach(name, 'Ticketed')).tickets[0];
}

/** Starts a runner, and waits until the pool gives it the zone. */
async function serve(name, flags, env) {
  const { token } = await lab.client.createToken({ role: 'runner', zone: name });
  const child = lab.spawn(['runner', '--zone', name, '--data', name, ...flags], { FAIRSLICE_TOKEN: token, ...env });
  const { id } = await until(async () => (await lab.client.listRunners()).find((each) => each.zone === name));
  await until(async () => (await lab.client.hosts.list({ zone: name }))[0].runner === id);
  return child;
}

/** The environment of a machine whose clock is off, both for Node and for the shells that guard its instances. */
function wrongClock(ms) {
  const folder = join(lab.folder, `clock${ms}`);
  mkdirSync(folder);
  writeFileSync(join(folder, 'now.cjs'), `const { now } = Date; Date.now = () => now() + ${ms};`);
  writeFileSync(join(folder, 'date'), `#!/bin/sh\necho $(($(command -p date +%s) + ${ms / 1000}))\n`, { mode: 0o755 });
  return { NODE_OPTIONS: `--require ${folder}/now.cjs`, PATH: `${folder}:${process.env.PATH}` };
}

const outcomeOf = (promise) =>
  promise.then(
    () => 'redeemed',
    ({ code }) => code,
  );

// These go alone, since a stack that is kept busy would hand out their short leases too late.
describe('out of touch', () => {
  test.concurrent.each(Object.entries(SKEWS))(
    'a runner that is a minute %s, and cut off, keeps time',
    async (name, skewMs) => {
      const line = await openLine(lab.server.url);
      await serve(name, [], { FAIRSLICE_URL: line.url, ...wrongClock(skewMs) });
      const [running, booked] = [`${name}-now`, `${name}-later`];
      const later = slice(booked, { within: name, image: 'job', duration: '4s', cpu: 2 });
      later.spec.startAt = new Date(Date.now() + 14_000).toISOString();
      await lab.apply(later);
      const booking = await lab.reach(booked, 'Ticketed');
      // Orders come in turn, so once this one runs, the runner has the booking too.
      await lab.apply(slice(running, { within: name, image: 'job', duration: '12s' }));
      await until(() => lab.lines(running)[0]);
      line.cut();
      const { endsAt } = await lab.reach(running, 'Ticketed');

      await sleep(Date.parse(booking.endsAt) - Date.now());
      await until(() => lab.lines(running).length === 2 && lab.lines(booked).length === 2);
      const seen = [lab.lines(running)[1], ...lab.lines(booked)];
      for (const [i, due] of [endsAt, later.spec.startAt, booking.endsAt].entries()) {
        // The instances write whole seconds, and a busy machine is late, though not by a minute.
        expect(seen[i] * 1000 - Date.parse(due)).toBeGreaterThan(-2000);
        expect(seen[i] * 1000 - Date.parse(due)).toBeLessThan(10_000);
      }
      expect((await lab.client.hosts.occupancy(name)).leases).toBe(2);

      line.mend();
      for (const each of [running, booked]) expect((await lab.reach(each, 'Ended')).reason.code).toBe('lease-ended');
      expect((await lab.client.hosts.occupancy(name)).leases).toBe(0);
      expect([running, booked].map((each) => lab.lines(each).length)).toEqual([2, 2]);
    },
  );
});

describe('in touch', () => {
  test.concurrent('a ticket states its buckets and limits to stock jose, and gives one lease to 50 bearers', async () => {
    const ticket = await ticketFor('once');
    const { payload } = await jwtVerify(ticket, createRemoteJWKSet(new URL('/v1/jwks', lab.server.url)));
    expect(payload.tickets).toMatchObject([{ host: 'main.h1' }]);
    expect(payload.groups.main.resources).toEqual({
      cpu: { rate: 500, burst: 50, unit: 'cpu-ms' },
      bandwidth: { rate: 1e8, burst: 1e7, unit: 'bit' },
      memory: { limit: 2 ** 30, unit: 'byte' },
      disk: { limit: 2e9, unit: 'byte' },
    });
    const outcomes = await Promise.all(Array.from({ length: 50 }, () => outcomeOf(lab.client.redeem(ticket))));
    expect(outcomes.sort()).toEqual([...Array(49).fill('already-redeemed'), 'redeemed']);
    expect((await lab.reach('once', 'Running')).instances).toHaveLength(1);
    expect(await until(() => lab.lines('once')[0] && lab.lines('once'))).toHaveLength(1);
  });

  test.concurrent('redeem exits with 1 and names the cause, and a bad copy does not spend the ticket', async () => {
    const [good, brief] = await Promise.all([ticketFor('good'), ticketFor('brief', { duration: '3s' })]);
    const redeem = async (...args) => {
      const { code, json } = await lab.run(['redeem', ...args, '--json']);
      return `${code} ${json.error?.code ?? 'redeemed'}`;
    };
    const stranger = await (await localKeys(newSigningKey())).sign(decodeJwt(good));
    expect(await redeem(altered(good, { exp: 9e9 }))).toBe('1 bad-signature');
    expect(await redeem(stranger)).toBe('1 unknown-key');
    expect(await redeem(good, '--host', 'padua.h1')).toBe('1 other-host');
    expect(await redeem(good, '--host', 'main.h1')).toBe('0 redeemed');
    expect(await redeem(good)).toBe('1 already-redeemed');
    await lab.reach('brief', 'Ended');
    expect(await redeem(brief)).toBe('1 ticket-expired');
  });

  test.concurrent("a runner's policy reaches placement, and a ticket from before it is refused at the site", async () => {
    const first = await serve('padua', ['--trust-agent']);
    const options = { project: 'banned', within: 'padua', launch: 'manual' };
    await lab.apply(slice('early', options));
    const [ticket] = (await lab.reach('early', 'Ticketed', 'banned')).tickets;
    await lab.kill(first);
    await serve('padua', ['--policy', lab.write('site.yaml', 'keep: 50%\nlocal: [home]\ndeny: [banned]\n')]);
    await until(async () => (await lab.client.listRunners()).some(({ policy }) => policy));

    await lab.client.redeem(ticket);
    const { reason } = await lab.when('early', ({ phase }) => phase === 'Queued', 'banned');
    expect(reason.message).toMatch(/padua.h1.* does not admit banned/);
    await lab.apply(
      slice('guest', { within: 'padua', cpu: 3 }),
      slice('own', { within: 'padua', cpu: 3, project: 'home' }),
    );
    await lab.reach('own', 'Running', 'home');
    expect((await lab.client.explain('guest', { project: 'physics' })).reason).toEqual({
      code: 'site-policy',
      message: 'it would fit, but padua.h1 keeps a part for local projects, and has 2 cpu for physics',
    });
  });
});

test('rotating the key breaks nothing that is out, and retiring the old one voids it', async () => {
  const [kept, voided] = await Promise.all([ticketFor('kept'), ticketFor('voided')]);
  const attest = async () => decodeProtectedHeader(await lab.client.attest('kept', { project: 'physics' })).kid;
  const old = await attest();
  const { keys } = (await lab.run(['keys', 'rotate', '--json'])).json;
  expect(keys.map(({ kid }) => kid === old)).toEqual([false, true]);
  await lab.client.redeem(kept);
  expect(decodeProtectedHeader((await lab.reach('kept', 'Running')).tickets[0]).kid).toBe(keys[0].kid);
  expect(await attest()).toBe(old);

  const member = lab.clientFor(
    (await lab.client.createToken({ role: 'member', project: 'physics', user: 'ana' })).token,
  );
  const refused = [member.rotateKey(keys[0].kid), member.retireKey(old), lab.client.retireKey(keys[0].kid)];
  expect(await Promise.all(refused.map(outcomeOf))).toEqual(['forbidden', 'forbidden', 'key-in-use']);
  await lab.run(['keys', 'retire', old]);
  expect(await outcomeOf(lab.client.redeem(voided))).toBe('unknown-key');
  expect(await attest()).toBe(keys[0].kid);

  await lab.kill(lab.server.child);
  const saved = lab.write('keys.json', JSON.stringify({ keys }));
  const offline = await lab.run(['ticket', 'verify', '-', '--keys', saved], { input: voided });
  expect(offline).toMatchObject({ code: 0, stdout: expect.stringMatching(/main.h1 .*100Mbps bandwidth/) });
});
