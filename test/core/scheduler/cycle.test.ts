import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PoolState } from '../../../src/core/pool/state.ts';
import { holdsCapacity, isOver, isWanted } from '../../../src/model/ledger.ts';
import { DAY, MINUTE } from '../../../src/model/quantity.ts';
import { SEEDED } from '../trees.ts';
import { deleted, Pool, project, redeem, renew, slice, slices, topology, updated } from './pool.ts';

test('an input that throws is set aside, and the cycle goes on', () => {
  const pool = new Pool(topology(2), project('p'));
  const poison = slice('poison', { duration: 'not a time' });

  const { verdicts, faults } = pool.commit(pool.decide([poison, slice('good')]));

  expect([verdicts.get(poison).refusal.code, faults.length]).toEqual(['internal-error', 1]);
  expect([...pool.state.slices.values()]).toMatchObject([{ name: 'good', phase: 'Ticketed' }]);
});

test('a queued slice on which the scheduler throws fails alone', () => {
  const pool = new Pool(topology(1), project('p'), slice('first'), slice('poison'), slice('good'));
  const { poison } = pool.slices;
  pool.state.apply({ type: 'slice', slice: { ...poison, spec: { groups: { main: { resources: { cpu: 'many' } } } } } });

  pool.commit(pool.decide([pool.report(() => ({ state: 'ended', startedAt: 0, exited: true }))]));

  expect([pool.status('poison'), pool.slices.good.phase]).toEqual(['Failed: internal-error', 'Ticketed']);
});

test('a cycle with no time makes some progress, and asks for another at once', () => {
  const pool = new Pool(topology(5), project('p'));
  let inputs = slices('s', 5);

  for (let left = 4; left >= 0; left--) {
    const { verdicts, nextDeadline } = pool.commit(pool.decide(inputs, { hasTime: () => false }));
    inputs = inputs.filter((input) => !verdicts.has(input));
    expect([inputs.length, pool.freeCpus(), nextDeadline === 0]).toEqual([left, [left], left > 0]);
  }
});

test('a cycle stops granting when its entry is large, and the next goes on', () => {
  const pool = new Pool(topology(30_000), project('p'));

  const { nextDeadline } = pool.commit(pool.decide(slices('s', 3, { count: 10_000 })));
  expect([pool.freeCpus(), nextDeadline]).toEqual([[10_000], 0]);

  pool.take();
  expect(pool.freeCpus()).toEqual([0]);
});

const STATEMENTS = [
  { state: 'running', startedAt: 0 },
  { state: 'ended', exited: true, exitCode: 1 },
  { state: 'ended' },
  { state: 'refused' },
];

/** Each makes the inputs of one event from two small numbers. */
const EVENTS = {
  submit(pool, a, b) {
    const options = { project: ['p', 'q', 'f'][a % 3], cpu: 1 + (b % 2), count: 1 + (a % 2), duration: `${5 + b}m` };
    return [slice(`s${pool.names++}`, { ...options, launch: b === 7 ? 'manual' : 'auto' })];
  },
  scale: (pool, a, b) =>
    pick(pool, a).map(({ name, project, spec }) =>
      updated(slice(name, { ...spec, project, groups: { main: { ...spec.groups.main, count: 1 + (b % 3) } } })),
    ),
  remove: (pool, a) => pick(pool, a).map(({ name }) => deleted(slice(name))),
  renew: (pool, a, b) => pick(pool, a).map(({ uid }) => renew(uid, (1 + b) * MINUTE)),
  redeem: (pool, a) => pick(pool, a).map(({ uid }) => redeem(uid)),
  start: (pool) => [pool.report(({ sentIn }) => sentIn && STATEMENTS[0])],
  report: (pool, a, b) => [pool.report(({ sentIn, serial }) => sentIn && STATEMENTS[(a + serial * b) % 6])],
  silence: (pool) => [pool.runner({ heardAt: -DAY })],
  resize: (_pool, a, b) => [updated(topology(2 + (a % 3), 3, ...(b % 2 ? [2] : [])))],
};

const pick = ({ state }, n) => [...state.slices.values()].filter((_, i) => i === n % state.slices.size);

const event = fc.tuple(fc.constantFrom('submit', 'submit', 'start', ...Object.keys(EVENTS)), fc.nat(11), fc.nat(7));
const histories = fc.array(fc.tuple(fc.nat(4), fc.array(event, { maxLength: 3 })), { maxLength: 25, size: 'max' });

/** The records of a state, and what its indexes say. */
const viewOf = (state) =>
  JSON.stringify([
    state.snapshot(),
    state.tree.hosts.map((host) => state.layout.free.free(host, 'cpu')),
    ['p', 'q', 'f'].map((name) => [state.held.get(name)?.cpu ?? 0, state.queue.slicesOf(`${name}/ana`)]),
    [state.queue.size, state.nextDeadline, state.slicesAt('r'), state.holderOf('')],
  ]);

function replayed(changes, state = new PoolState()) {
  for (const change of JSON.parse(JSON.stringify(changes))) state.apply(change);
  return state;
}

/** Plays a random history, with `afterCycle` called after each commit, and returns the pool. */
function play(history, afterCycle) {
  const quota = { cpu: 2 };
  const pool = new Pool(
    topology(4, 3),
    project('p'),
    project('q', { mode: 'static', quota }),
    project('f', { mode: 'fcfs', quota }),
  );
  pool.names = 0;
  for (const [minutes, events] of history) {
    pool.at(pool.context.now + minutes * MINUTE);
    const before = viewOf(pool.state);
    const sightings = new Map([['r', { fetched: minutes % 2 ? 0 : pool.context.seq, heardAt: pool.context.now }]]);
    const result = pool.decide(
      events.flatMap(([name, a, b]) => EVENTS[name](pool, a, b)),
      { sightings },
    );
    expect([result.faults, viewOf(pool.state)]).toEqual([[], before]);
    pool.commit(result);
    afterCycle(pool);
  }
  return pool;
}

test('a cycle leaves the state untouched, and its changes in any order, or a snapshot, rebuild the next', () => {
  const property = fc.property(histories, fc.nat(), (history, seed) => {
    const shuffled = (changes) =>
      fc.sample(fc.shuffledSubarray(changes, { minLength: changes.length }), { seed, numRuns: 1 })[0];
    const follower = replayed(play([]).ledger[0]);
    play(history, ({ state, ledger }) => {
      replayed(shuffled(ledger.at(-1)), follower);
      expect(viewOf(follower)).toBe(viewOf(state));
      expect(viewOf(replayed(state.snapshot()))).toBe(viewOf(state));
    });
  });
  fc.assert(property, { ...SEEDED, numRuns: 60 });
});

test('no history passes a capacity or a quota, or meters what does not run, and then the queue drains', () => {
  const cpusOf = (instances) => instances.reduce((total, { amounts }) => total + amounts.cpu, 0);
  const property = fc.property(histories, (history) => {
    const pool = play(history, ({ state }) => {
      const held = [...state.slices.values()].flatMap(({ project, instances }) =>
        instances.filter(holdsCapacity).map((instance) => ({ ...instance, project })),
      );
      for (const { address, capacity } of state.tree.hosts)
        expect(cpusOf(held.filter(({ host }) => host === address))).toBeLessThanOrEqual(capacity.cpu);
      for (const account of state.accounts.values()) {
        const own = held.filter(({ project }) => project === account.project);
        expect(account.instances).toBe(own.filter(isWanted).length);
        if (account.project !== 'p') expect(cpusOf(own)).toBeLessThanOrEqual(2000);
      }
    });

    for (let round = 0; round < pool.names + 2; round++) pool.at(pool.context.now + DAY).settle(pool.runner());

    expect(Object.values(pool.slices).filter(({ phase }) => !isOver(phase))).toEqual([]);
    expect(pool.freeCpus()).toEqual(pool.state.tree.hosts.map(({ capacity }) => capacity.cpu / 1000));
  });
  fc.assert(property, { ...SEEDED, numRuns: 150 });
});
