import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderKeys, localKeys, newSigningKey } from '../../src/local/keys.ts';
import { MINUTE } from '../../src/model/quantity.ts';
import { syncRequest } from '../../src/model/runners.ts';
import { openSite } from '../../src/runner/site.ts';
import { altered, ticketClaims } from '../support/tickets.ts';

/** A real runner and journal for zone `padua`, under a control plane that hands it whatever the test likes. */
class Bench {
  folder = mkdtempSync(join(tmpdir(), 'fairslice-'));
  orders = [];
  calls = 0;
  said = [];
  /** By slice, each state or refusal that was reported, in order. */
  heard = {};
  generation = 0;

  static async open(rules) {
    const bench = new Bench();
    const settings = new Map();
    bench.keys = await folderKeys({
      get: async (name) => settings.get(name),
      set: async (...pair) => settings.set(...pair),
    });
    onTestFinished(async () => {
      await bench.stop();
      rmSync(bench.folder, { recursive: true });
    });
    return bench.start(rules);
  }

  async start(rules) {
    const client = {
      register: async () => ({ pool: 'lab', epoch: 1 }),
      sync: async (_, request) => this.#answer(syncRequest.parse(request)),
      keys: () => this.keys.published(),
    };
    this.site = await openSite(this.folder, { client, zone: 'padua', say: (line) => this.said.push(line), ...rules });
    this.serving = this.site.serve();
    return this;
  }

  stop() {
    this.site.runner.stop();
    return this.serving;
  }

  #answer({ cursor, report }) {
    this.calls++;
    if (report) this.generation++;
    for (const { uid, state, reason } of report?.statements ?? []) {
      const news = reason?.code ?? state;
      if (this.heard[uid]?.at(-1) !== news) this.heard[uid] = [...(this.heard[uid] ?? []), news];
    }
    const { generation, orders } = this;
    return {
      ...{ now: Date.now(), orders: orders.slice(cursor), cursor: orders.length, nextCallMs: 5 },
      ...{ stored: generation, consumed: { generation, seq: orders.length } },
      ...{ replaced: false, logRequests: [], filesVersion: 0 },
    };
  }

  /** A ticket of the next entry. */
  sign(changes, keys = this.keys) {
    const exp = Date.now() / 1000 + 3600;
    const usual = { aud: this.site.runner.id, host: 'padua.h1', exp, redeemBy: exp, entry: this.orders.length + 1 };
    return keys.sign(ticketClaims({ ...usual, ...changes }));
  }

  /** Hands over an order, and waits until the runner has reported what came of it. */
  async present(tickets, recalls = []) {
    this.orders.push({ seq: this.orders.length + 1, tickets: await Promise.all(tickets), recalls });
    const until = this.calls + 10;
    await vi.waitUntil(() => this.calls > until, { timeout: 30_000, interval: 5 });
  }

  shows(heard) {
    return vi.waitFor(() => expect(this.heard).toEqual(heard), { timeout: 30_000, interval: 5 });
  }
}

test.each([{}, { trustsAgent: true }])('with %j, each bad ticket is refused under its own code', async (rules) => {
  const bench = await Bench.open(rules);
  await bench.present([
    altered(await bench.sign(), { uid: 'altered' }),
    bench.sign({ uid: 'late', redeemBy: Date.now() / 1000 - 1 }),
    bench.sign({ uid: 'elsewhere', host: 'padua2.h1' }),
    bench.sign({ uid: 'theirs', aud: 'another' }),
    bench.sign({ uid: 'stranger' }, await localKeys(newSigningKey())),
    bench.sign({ uid: 'good' }),
  ]);
  await bench.shows({
    altered: ['bad-signature'],
    late: ['ticket-expired'],
    elsewhere: ['other-host'],
    theirs: ['other-runner'],
    stranger: ['unknown-key'],
    good: ['running'],
  });
});

test('one ticket gives one lease: 50 times at once, after a restart, and once the journal has forgotten it', async () => {
  const bench = await Bench.open();
  const ticket = await bench.sign();
  await bench.present(Array(50).fill(ticket));
  await bench.stop();
  await bench.start();
  await bench.present([ticket, bench.sign({ uid: 'second' }), bench.sign({ uid: 'third' })]);
  await bench.shows({ a: ['running'], second: ['running'], third: ['no-room'] });

  await bench.present([], [{ uid: 'a', serial: 0 }]);
  await bench.shows({ a: ['running', 'ended'], second: ['running'], third: ['no-room'] });
  await bench.present([]);
  await bench.present([ticket]);
  await bench.shows({ a: ['running', 'ended', 'already-redeemed'], second: ['running'], third: ['no-room'] });
});

test('a forged set neither displaces nor ends the real one, and no nonsense in it stops the runner', async () => {
  const bench = await Bench.open();
  const real = await bench.sign();
  const nonsense = [{ uid: 'odd', groups: {} }, { uid: 'x'.repeat(99) }, { tickets: 7 }].map((each) =>
    altered(real, each),
  );
  await bench.present([altered(real, { exp: 9e9 }), ...nonsense, 'text', real]);
  await bench.present([altered(real, { exp: 1, entry: 2 })]);
  await bench.shows({ a: ['running'], odd: ['bad-signature'] });
  expect(bench.said).toContainEqual(expect.stringContaining('refused a ticket (malformed-ticket)'));
});

const POLICY = { keep: '50%', local: ['home'], deny: ['banned'], capacity: { 'padua.small': { cpu: 0.5 } } };

async function tryPolicy(rules) {
  const bench = await Bench.open(rules);
  await bench.present([
    bench.sign({ uid: 'banned', project: 'banned' }),
    bench.sign({ uid: 'guest' }),
    bench.sign({ uid: 'extra', project: 'other' }),
    bench.sign({ uid: 'local', project: 'home' }),
    bench.sign({ uid: 'large', project: 'home', host: 'padua.small' }),
  ]);
  return bench;
}

test('the site has the last word on tickets that break its policy', async () => {
  const bench = await tryPolicy({ policy: POLICY });
  await bench.shows({
    banned: ['project-denied'],
    guest: ['running'],
    extra: ['site-policy'],
    local: ['running'],
    large: ['site-policy'],
  });
  expect(bench.said).toContain(
    'refused a ticket (site-policy): needs 1 cpu; padua.h1 keeps a part for local projects, and has 0 cpu for other',
  );
});

test('a site that trusts the agent accepts them all', async () => {
  const bench = await tryPolicy({ policy: POLICY, trustsAgent: true });
  await bench.shows(
    Object.fromEntries(['banned', 'guest', 'extra', 'local', 'large'].map((uid) => [uid, ['running']])),
  );
});

test('a runner takes up a new key at once, and drops a retired one within five minutes', async () => {
  const bench = await Bench.open();
  await bench.present([]);
  const [{ kid }] = await bench.keys.published();
  const [old, retired] = [await bench.sign({ uid: 'old', entry: 9 }), await bench.sign({ uid: 'retired', entry: 9 })];
  await Promise.all([bench.keys.ring.rotate(kid), bench.keys.ring.rotate(kid)]);
  expect(await bench.keys.published()).toMatchObject([{}, { kid }]);
  await bench.present([old, bench.sign({ uid: 'new' })]);

  await bench.keys.ring.retire(kid);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 5 * MINUTE });
  onTestFinished(() => vi.useRealTimers());
  await bench.present([retired]);
  await bench.shows({ old: ['running'], new: ['running'], retired: ['unknown-key'] });
});
