import fc from 'fast-check';
import { expect, test } from 'vitest';
import { statusOf } from '../../../src/core/tickets/status.ts';
import { ticketSetsOf } from '../../../src/core/tickets/ticket-sets.ts';
import { Pool, project, slice, topology } from './pool.ts';

const SECOND = 1000;

/** A slice whose version is a parameter, and a runner that runs whatever the tickets say. */
class Site {
  pool = new Pool(topology(8), project('p'));
  runs = new Map();
  generation = 0;
  /** The most instances that were ever out of service together. */
  mostDown = 0;

  constructor(count, upgrade = { readyWithin: '1m' }, group = {}) {
    this.pool.context.images.set('web', { parameters: { V: '' } });
    Object.assign(this, { count, upgrade, group });
    this.apply('v1').pass(1);
    this.mostDown = 0;
  }

  apply(V, count = this.count) {
    const input = slice('s', { count, image: 'web', parameters: { V }, ...this.group });
    input.document.spec.upgrade = this.upgrade;
    this.count = count;
    const action = this.generation++ === 0 ? 'create' : 'update';
    expect(this.pool.take({ ...input, action, generation: this.generation })?.refusal).toBeUndefined();
    return this;
  }

  get launches() {
    const [{ tickets = [], groups, earlier } = {}] = ticketSetsOf('lab', this.pool.slices.s, 0);
    const instances = tickets.flatMap((ticket) => ticket.instances);
    return new Map(instances.map((each) => [each.serial, earlier?.[each.earlier] ?? groups.main.launch]));
  }

  get versions() {
    return [...this.launches.values()].map(({ parameters }) => parameters.V).join(' ');
  }

  get status() {
    return statusOf(this.pool.slices.s);
  }

  /** A run is ready after 2 s, unless its version says otherwise. */
  #statement(serial, launch) {
    const { now } = this.pool.context;
    const { V } = launch.parameters;
    let run = this.runs.get(serial);
    if (!run || run.revision !== launch.revision || run.V !== V || V === 'crashes') {
      run = { V, revision: launch.revision, at: now, restarts: run ? run.restarts + 1 : 0 };
      this.runs.set(serial, run);
    }
    if (V === 'missing') return { state: 'ended', exited: true, startedAt: 0 };
    const ready = V === 'crashes' ? undefined : V !== 'hangs' && now >= run.at + (run.restarts && 2 * SECOND);
    return { state: 'running', startedAt: 0, revision: run.revision, restarts: run.restarts, ready };
  }

  pass(seconds) {
    for (let i = 0; i < seconds; i++) {
      const { launches, pool } = this;
      pool.at(pool.context.now + SECOND);
      const about = ({ serial }) =>
        launches.has(serial) ? this.#statement(serial, launches.get(serial)) : { state: 'ended' };
      pool.take(pool.report(about));
      this.mostDown = Math.max(this.mostDown, this.count - this.status.groups.main.ready);
      expect(pool.state.nextDeadline).toBeGreaterThan(pool.context.now);
    }
    return this;
  }
}

test('a change reaches one instance after another, each once the last has been ready for a while', () => {
  const site = new Site(3).apply('v2');
  expect(site.status).toMatchObject({ reason: { code: 'upgrading' }, upgrade: { phase: 'Rolling', waiting: 2 } });
  expect(site.pass(7).versions).toBe('v2 v1 v1');
  expect(site.pass(1).versions).toBe('v2 v2 v1');
  expect(site.pass(16).status).toMatchObject({
    reason: { code: 'running' },
    upgrade: { phase: 'Done', generation: 2 },
  });
  expect([site.versions, site.mostDown]).toEqual(['v2 v2 v2', 1]);
});

test('a batch goes together, and without `upgrade` all do', () => {
  expect(new Site(3, { batch: 2 }).apply('v2').versions).toBe('v2 v2 v1');
  const plain = new Site(3);
  plain.upgrade = undefined;
  expect(plain.apply('v2').versions).toBe('v2 v2 v2');
});

test.each([
  ['hangs', 61, 'main[0] was not ready within 1m'],
  ['crashes', 5, 'main[0] keeps exiting'],
  ['missing', 1, 'main[0] could not be started'],
])('a version that %s is rolled back, and the others never run it', (version, seconds, cause) => {
  const site = new Site(3).apply(version).pass(seconds);
  expect(site.status.upgrade.cause).toBe(cause);
  expect(site.pass(10).status).toMatchObject({ reason: { code: 'rolled-back' }, upgrade: { phase: 'RolledBack' } });
  expect([site.versions, site.mostDown, site.runs.get(1).restarts]).toEqual(['v1 v1 v1', 1, 0]);
  expect(site.apply(version, 4).pass(1).versions).toBe('v1 v1 v1 v1');
  expect(site.apply('v2').pass(40).versions).toBe('v2 v2 v2 v2');
});

test('a slice is no longer rolled back once its spec is the old one again', () => {
  const site = new Site(2).apply('crashes').pass(20).apply('v1');
  expect(site.status).toMatchObject({ reason: { code: 'running' }, upgrade: { phase: 'Done' } });
  expect(site.pass(10).runs.get(1).restarts).toBe(0);
});

test('a slice outlives an only instance that could not be started', () => {
  const { status, versions } = new Site(1).apply('missing').pass(3);
  expect([status.phase, versions]).toEqual(['Running', 'v1']);
});

test('an instance on trial is restarted whatever its group says, and no longer once it has passed', () => {
  const site = new Site(2).apply('v2');
  const restarts = () => [...site.launches.values()].map(({ restart }) => restart);
  expect(restarts()).toEqual(['always', 'never']);
  site.pass(20);
  expect(restarts()).toEqual(['never', 'never']);
  expect(site.pool.slices.s.lease.ticketedIn).toBeGreaterThan(15);
});

test('a change that is taken back restarts only the instances that had it', () => {
  const site = new Site(3).apply('v2').pass(4).apply('v1').pass(10);
  expect([...site.runs.values()].map(({ restarts }) => restarts)).toEqual([2, 0, 0]);
  expect(site.status.upgrade.phase).toBe('Done');
});

test('under any changes, one instance at most is down, and all end on the last version that worked', () => {
  const change = fc.tuple(fc.constantFrom('v1', 'v2', 'v3', 'hangs', 'crashes'), fc.integer({ min: 1, max: 20 }));
  const holds = (changes) => {
    const site = new Site(3, { readyWithin: '10s', steadyFor: '2s' });
    for (const [version, seconds] of changes) site.apply(version).pass(seconds);
    const { versions, mostDown, status } = site.pass(40);
    const [last] = changes.at(-1);
    expect(versions).toMatch(last.startsWith('v') ? `${last} ${last} ${last}` : /^(v\d) \1 \1$/);
    expect(status.upgrade?.waiting).toBeUndefined();
    expect(mostDown).toBeLessThanOrEqual(1);
  };
  fc.assert(fc.property(fc.array(change, { minLength: 1, maxLength: 4 }), holds), { seed: 9, numRuns: 30 });
});
