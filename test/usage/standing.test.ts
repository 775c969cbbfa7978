import { expect, test } from 'vitest';
import { sharesOf } from '../../src/core/usage/standing.ts';
import { HOUR } from '../../src/model/quantity.ts';
import { Pool, project, slice, topology } from '../core/scheduler/pool.ts';

test('a user who waits for a first grant has a line in shares, though the project lists nobody', () => {
  const pool = new Pool(topology(1), project('p'));

  pool.settle(slice('runs'), slice('waits', { owner: 'bo' }));

  expect(sharesOf(pool.state, HOUR / 2, {}).users).toMatchObject([
    { user: 'ana', usage: expect.closeTo(1800, -1), normShares: 0.5, factor: 0.5 },
    { user: 'bo', usage: 0, normShares: 0.5, factor: 1 },
  ]);
});
