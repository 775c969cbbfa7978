import { expect, test } from 'vitest';
import { Pool, project, slice, topology, updated } from '../scheduler/pool.ts';
import { group } from './pools.ts';

function parted(count, between = [{ groups: ['a', 'b'], apart: 'host' }]) {
  const input = slice('s', { groups: { a: group(1, 1), b: group(count, 1) } });
  input.document.spec.placement = { between };
  return input;
}

function running() {
  const pool = new Pool(topology(4, 1, 1), project('p'), parted(1));
  pool.settle();
  return pool;
}

test('a group that grows keeps its rules with the groups that stand', () => {
  const pool = running();

  pool.settle(updated(parted(2)));

  expect(pool.hosts('s')).toEqual(['h0', 'h1', 'h2']);
});

test('the rules between groups are fixed by the grant', () => {
  expect(running().take(updated(parted(1, []))).refusal.code).toBe('fixed-by-grant');
});
