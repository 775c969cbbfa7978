import { describe, expect, it } from 'vitest';
import { PoolState } from '../../../src/core/pool/state.ts';
import { isPaused } from '../../../src/core/scheduler/gates.ts';
import { Pool, project, topology } from './pool.ts';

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
