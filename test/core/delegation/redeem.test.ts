import fc from 'fast-check';
import { expect, test } from 'vitest';
import { thumbprintOf } from '../../../src/core/delegation/keys.ts';
import { PoolState } from '../../../src/core/pool/state.ts';
import { statusOf } from '../../../src/core/tickets/status.ts';
import { isWanted } from '../../../src/model/ledger.ts';
import { formatInstant, HOUR, MINUTE } from '../../../src/model/quantity.ts';
import { sum } from '../../../src/model/records.ts';
import { deleted, redeem, renew, slice, updated } from '../scheduler/pool.ts';
import { give, heldSlice, Lender, linksOf, person } from './holders.ts';

const refusedBySite = (pool) =>
  pool.report((_, uid) => uid !== 's' && { state: 'refused', reason: { code: 'no-room', message: 'it is full' } });

test('a part gets a lease of its own, and the rest stays held', async () => {
  const pool = new Lender();
  const part = await give(await give(pool.root(), 'bo', { cpu: 6 }), 'cy', { cpu: 2, endsAt: 10 * MINUTE });
  expect(pool.take(redeem('s')).refusal.code).toBe('proof-required');
  expect(await pool.redeem(part)).toBeUndefined();
  expect((await pool.redeem(part)).code).toBe('already-redeemed');
  expect(statusOf(pool.slices.s)).toMatchObject({
    phase: 'Running',
    reason: { message: '1 part redeemed; 6 cpu held for others' },
    parts: [{ holders: [{ name: 'ana' }, { name: 'bo' }, { name: 'cy' }], phase: 'Running' }],
    instances: [{ part: linksOf(part)[2].id, phase: 'Running' }, { phase: 'Ticketed' }],
  });
  expect(pool.freeCpus()).toEqual([0]);

  pool.runUntil(10 * MINUTE);
  expect([pool.parts(), pool.freeCpus()]).toEqual([['cy Ended'], [2]]);
  expect((await pool.redeem(await give(pool.root(), 'di', { cpu: 1, endsAt: MINUTE }))).code).toBe('part-expired');
  pool.runUntil(HOUR);
  expect([pool.status('s'), pool.state.slices.size]).toEqual(['Ended: lease-ended', 0]);

  const whole = new Lender().runUntil(HOUR);
  const usageOf = ({ state }) => [...state.accounts.values()].map(({ project, user, total }) => [project, user, total]);
  expect(usageOf(pool)).toEqual([['p', 'ana', expect.closeTo(usageOf(whole)[0][2] * (6 / 8 + 2 / 8 / 6))]]);
});

test('the holder can redeem the root itself, unless parts of it are gone', async () => {
  const [whole, shared] = [new Lender(), new Lender()];
  expect(await whole.redeem(whole.root())).toBeUndefined();
  expect((await whole.redeem(await give(whole.root(), 'bo', { cpu: 1 }))).code).toBe('overdrawn');
  whole.settle(whole.report((_, uid) => uid !== 's' && { state: 'ended', exited: true, exitCode: 0 }));
  expect([whole.status('s'), whole.freeCpus()]).toEqual(['Ended: parts-ended', [8]]);
  await shared.redeem(await give(shared.root(), 'bo', { cpu: 1 }));
  expect((await shared.redeem(shared.root())).code).toBe('overdrawn');
});

test('50 redemptions of each of two parts, in one cycle, give two leases', async () => {
  const pool = new Lender();
  const commands = [];
  for (const name of ['bo', 'cy']) commands.push(await pool.command(await give(pool.root(), name, { cpu: 2 })));
  const { verdicts } = pool.commit(pool.decide(Array.from({ length: 100 }, (_, i) => ({ ...commands[i % 2] }))));
  expect([...verdicts.values()].filter(({ refusal }) => refusal?.code === 'already-redeemed')).toHaveLength(98);
  expect(pool.parts()).toEqual(['bo Ticketed', 'cy Ticketed']);
});

test('a part that its site refuses keeps its room, and can be redeemed again', async () => {
  const pool = new Lender();
  const part = await give(pool.root(), 'bo');
  pool.take(slice('waiting'), await pool.command(part));
  pool.settle(refusedBySite(pool));
  expect(pool.slices.s.delegated.parts).toMatchObject([
    { phase: 'Failed', reason: { code: 'part-refused', message: 'h0 refused its ticket: it is full (no-room)' } },
  ]);
  expect([pool.status('s'), pool.slices.waiting.phase]).toEqual(['Ticketed: delegated', 'Queued']);
  expect(await pool.redeem(part)).toBeUndefined();
  expect([pool.parts(), pool.freeCpus()]).toEqual([['bo Running'], [0]]);
});

test.for([0, 11])('a part that is refused at minute %i leaves a booking its room', async (minute) => {
  const pool = new Lender();
  const part = await give(pool.root(), 'bo', { cpu: 6, endsAt: 10 * MINUTE });
  pool.take(await pool.command(part));
  expect(pool.take(slice('booked', { cpu: 6, startAt: formatInstant(10 * MINUTE) })).refusal).toBeUndefined();

  pool.at(minute * MINUTE).take(pool.runner());
  pool.settle(pool.report((_, uid) => uid === 's-1' && { state: 'refused' }));

  expect([pool.runUntil(11 * MINUTE).status('booked'), pool.freeCpus()]).toEqual(['Running: running', [0]]);
  expect(pool.slices.s.reason.message).toContain('2 cpu held for others');
});

test('a renewal lengthens no part, and shortens all', async () => {
  const pool = new Lender();
  const [first, second] = [await give(pool.root(), 'bo', { cpu: 2 }), await give(pool.root(), 'cy', { cpu: 2 })];
  await pool.redeem(first);
  pool.settle(renew('s', 2 * HOUR));
  expect(pool.claims().groups.main.amounts).toEqual({ cpu: 8000 });
  await pool.redeem(second);
  await pool.redeem(await give(pool.root(), 'di', { cpu: 4 }));
  const ends = () => ['s-1', 's-2', 's-3'].map((uid) => pool.claims(uid).exp * 1000);
  expect(ends()).toEqual([HOUR, HOUR, 2 * HOUR]);
  expect((await pool.redeem(await give(pool.root(), 'eve', { cpu: 1 }))).code).toBe('overdrawn');
  pool.settle(renew('s', MINUTE));
  expect(ends()).toEqual([MINUTE, MINUTE, MINUTE]);
});

test('a deleted slice is over only when its parts are', async () => {
  const pool = new Lender();
  await pool.redeem(await give(pool.root(), 'bo', { cpu: 2 }));
  pool.take(deleted(heldSlice()));
  expect([pool.status('s'), pool.parts(), pool.freeCpus()]).toEqual(['Ending: deleted', ['bo Ending'], [6]]);
  pool.settle();
  expect([pool.status('s'), pool.parts(), pool.freeCpus()]).toEqual(['Ended: deleted', ['bo Ended'], [8]]);
});

test('a grant fixes the holder, the count and the hosts', async () => {
  const pool = new Lender({}, [8, 8]);
  const part = await give(pool.root(), 'bo');
  for (const options of [{ count: 2 }, { depth: 1 }])
    expect(pool.take(updated(heldSlice(options))).refusal.code).toBe('fixed-by-grant');
  pool.settle({ type: 'command', command: { action: 'cordon', cordon: { address: 'h0', by: 'op' }, move: 'all' } });
  expect(await pool.redeem(part)).toBeUndefined();
  expect(pool.hosts('s-1')).toEqual(['h0']);
});

test('a lost runner withdraws tickets that nobody has redeemed, and otherwise fails the slice', async () => {
  const [unused, used] = [new Lender(), new Lender({ restart: 'always' })];
  const part = await give(unused.root(), 'bo', { cpu: 2 });
  await used.redeem(part);
  for (const pool of [unused, used]) pool.take(pool.runner({ retired: true }));
  unused.settle();
  expect((await unused.redeem(part)).code).toBe('ticket-withdrawn');
  expect([used.status('s'), used.parts(), used.freeCpus()]).toEqual(['Failed: instance-lost', ['bo Failed'], [8]]);
});

test('a part of a booking starts with the booking', async () => {
  const pool = new Lender({ startAt: new Date(HOUR).toISOString() });
  expect((await pool.redeem(await give(pool.root(), 'bo', { cpu: 1, endsAt: HOUR }))).code).toBe('ends-before-start');
  await pool.redeem(await give(pool.root(), 'bo', { cpu: 2 }));
  expect([pool.parts(), pool.freeCpus()]).toEqual([['bo Ticketed'], [8]]);
  pool.runUntil(HOUR);
  expect([pool.parts(), pool.freeCpus()]).toEqual([['bo Running'], [0]]);
});

test('the redeemer chooses a declared image only where the owner chose none', async () => {
  const [open, fixed] = [new Lender(), new Lender()];
  for (const pool of [open, fixed]) pool.context.images.set('job', { parameters: { N: '1' } });
  fixed.settle(updated(heldSlice({ image: 'job' })));
  const part = await give(open.root(), 'bo');
  for (const start of [{ image: 'other' }, { image: 'job', parameters: { M: '2' } }, { parameters: { N: '2' } }])
    expect((await open.redeem(part, start)).code).toBe('unknown-name');
  expect((await fixed.redeem(part, { image: 'job', parameters: { N: '2' } })).code).toBe('image-fixed');
  await open.redeem(part, { image: 'job', parameters: { N: '2' } });
  await fixed.redeem(part);
  expect([open, fixed].map((pool) => pool.claims('s-1').groups.main.launch.parameters.N)).toEqual(['2', '1']);
});

const wish = fc.record({
  parent: fc.nat(3),
  cpu: fc.integer({ min: 1, max: 6 }),
  count: fc.constantFrom(1, 1, 1, 2),
  hosts: fc.constantFrom(undefined, ['h0'], ['h1']),
  careless: fc.boolean(),
  turn: fc.option(fc.nat(), { freq: 4 }),
});

const cpusOn = (host, ticket) => {
  const { amounts, hosts } = linksOf(ticket).at(-1).groups.main;
  return amounts.cpu * (hosts[host] ?? 0);
};

async function grow(root, wishes) {
  const sized = (ticket) => ['h0', 'h1'].map((host) => cpusOn(host, ticket));
  const nodes = [{ name: 'ana', ticket: root, cpus: sized(root), above: [], children: [] }];
  for (const [i, { parent, careless, turn, ...rest }] of wishes.entries()) {
    const giver = nodes[parent % nodes.length];
    const beside = careless ? [] : giver.children.map(({ ticket }) => ticket);
    const ticket = await give(giver.ticket, `p${i}`, { ...rest, beside });
    if (!ticket) continue;
    const node = {
      name: `p${i}`,
      ticket,
      turn,
      careless,
      cpus: sized(ticket),
      above: [...giver.above, giver],
      children: [],
    };
    giver.children.push(node);
    nodes.push(node);
  }
  return nodes;
}

const gaveTooMuch = ({ cpus, children }) => cpus.some((held, i) => sum(children.map((child) => child.cpus[i])) > held);

test('in any tree, leases stay within the root, honest branches are served, and only the guilty are named', async () => {
  const seen = { served: 0, named: 0, namedBelowRoot: 0 };
  const property = fc.asyncProperty(fc.array(wish, { minLength: 5, maxLength: 9 }), async (wishes) => {
    const pool = new Lender({ cpu: 6, count: 3, depth: 3 }, [12, 6]);
    const nodes = await grow(pool.root(), wishes);
    for (const node of nodes.filter(gaveTooMuch)) expect(node.children.some(({ careless }) => careless)).toBe(true);
    const leaves = nodes.filter(({ children, turn }) => children.length === 0 && Number.isInteger(turn));
    const anchored = new Set([nodes[0]]);
    for (const leaf of leaves.sort((a, b) => a.turn - b.turn)) {
      const refusal = await pool.redeem(leaf.ticket);
      // Once some of a holder's ticket is redeemed, what those above it do no longer matters.
      const suspects = leaf.above.slice(leaf.above.findLastIndex((node) => anchored.has(node))).filter(gaveTooMuch);
      if (refusal) {
        const named = suspects.find(({ name }) =>
          refusal.message.startsWith(`${name} (key ${thumbprintOf(person(name).key)})`),
        );
        expect([refusal.code, Boolean(named)]).toEqual(['overdrawn', true]);
        seen[named === nodes[0] ? 'named' : 'namedBelowRoot']++;
      } else {
        seen.served++;
        for (const node of leaf.above) anchored.add(node);
      }
      const held = [...pool.state.slices.values()].flatMap(({ instances }) => instances.filter(isWanted));
      expect(held.every(({ amounts }) => amounts.cpu >= 0)).toBe(true);
      expect(pool.freeCpus()).toEqual([0, 0]);
      const checkpoint = JSON.parse(JSON.stringify(pool.state.snapshot()));
      pool.state = new PoolState();
      for (const change of checkpoint) pool.state.apply(change);
    }
  });
  const oversold = (parent, turn) => ({ parent, cpu: 4, count: 1, hosts: ['h1'], careless: true, turn });
  const examples = [[[0, 1, 1].map(oversold)], [[0, 0].map(oversold)]];
  await fc.assert(property, { seed: 7, examples, numRuns: Number(process.env.TREES ?? 12) });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(0);
}, 120_000);
