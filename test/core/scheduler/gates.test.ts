import { describe, expect, it } from 'vitest';
import { PoolState } from '../../../src/core/pool/state.ts';
import { isPaused } from '../../../src/core/scheduler/queue/gates.ts';
import { listQueue } from '../../../src/core/scheduler/queue/listing.ts';
import { deleted, Pool, project, slice, slices, topology, updated } from './pool.ts';

const family = () => new Pool(topology(4), project('p'), project('child', { parent: 'p' }), project('other'));
const paused = (state) => ['p', 'child', 'other'].filter((name) => isPaused(state, name));

describe('a gate', () => {
  it.each([
    [undefined, ['p', 'child', 'other']],
    ['p', ['p', 'child']],
    ['child', ['child']],
  ])('on %s binds %j, also after a checkpoint', (name, bound) => {
    const { state } = family();
    state.apply({ type: 'gate', project: name, gate: { state: 'paused', project: name, by: 'root', since: 0 } });
    const rebuilt = new PoolState();
    for (const change of JSON.parse(JSON.stringify(state.snapshot()))) rebuilt.apply(change);
    expect([paused(state), paused(rebuilt)]).toEqual([bound, bound]);
  });
});

const command = (name, gate) => ({ type: 'command', command: { action: 'gate', project: name, gate } });
const pause = (name) => command(name, { state: 'paused', by: 'root', reason: 'repairs' });
const drain = (name, rejects) => command(name, { state: 'draining', by: 'root', rejects });
const resume = (name) => command(name, undefined);

describe('a paused queue', () => {
  it('takes slices, grants none, and keeps no room from other projects', () => {
    const pool = family();
    pool.settle(slice('first', { project: 'other', duration: '10m' }));
    pool.settle(pause('p'), slice('wide', { project: 'child', cpu: 4 }), slice('small'));
    pool.settle(slice('long', { project: 'other', cpu: 2, duration: '9h' }));
    expect([pool.running(), pool.status('small')]).toEqual([['first', 'long'], 'Queued: queue-paused']);
    pool.settle(resume('p'), deleted(slice('wide')));
    expect(pool.running()).toContain('small');
  });

  it("rejects an fcfs slice with the operator's reason", () => {
    const pool = new Pool(topology(4), project('p', { mode: 'fcfs', quota: { cpu: 2 } }), pause());
    expect(pool.take(slice('s')).refusal.message).toBe("root paused the pool's queue: repairs, and p does not queue");
  });

  it('is forgotten with its project', () => {
    const pool = family();
    pool.take(pause('other'));
    pool.take(deleted(project('other')));
    expect(pool.take(pause('other')).refusal.code).toBe('unknown-project');
    pool.take(project('other'));
    expect(paused(pool.state)).toEqual([]);
  });
});

describe('a draining queue', () => {
  it('lets a running slice shrink, and not grow', () => {
    const pool = family();
    pool.settle(slice('s', { count: 2 }), drain());
    expect(pool.take(updated(slice('s', { count: 3 }))).refusal.code).toBe('queue-draining');
    expect(pool.take(updated(slice('s', { count: 1 }))).refusal).toBeUndefined();
  });

  it('rejects more slices than one cycle holds, grants none meanwhile, and spares other projects', () => {
    const pool = family();
    pool.take(pause());
    for (const batch of ['a', 'b', 'c']) pool.take(...slices(batch, 500, { project: 'child' }));
    pool.take(slice('spared', { project: 'other' }));
    const first = pool.commit(pool.decide([drain('p', true), resume()]));
    expect(first.changes.length).toBeLessThan(1100);
    expect(first.nextDeadline).toBe(0);
    pool.settle();
    const rejected = Object.keys(pool.slices).filter((name) => pool.status(name) === 'Rejected: queue-draining');
    expect([rejected.length, pool.running(), paused(pool.state)]).toEqual([1500, ['spared'], []]);
  });
});

it('a listing gives the positions and reasons that explain gives', () => {
  const pool = family();
  pool.settle(slice('hog', { cpu: 4 }), pause('child'));
  pool.settle(...['p', 'child', 'other'].flatMap((name) => slices(name, 3, { project: name })));
  const { items } = listQueue(pool.state, pool.context, { limit: 50 });
  expect(items).toHaveLength(9);
  for (const { slice: name, position, reason } of items) expect(pool.explain(name)).toMatchObject({ position, reason });
});
