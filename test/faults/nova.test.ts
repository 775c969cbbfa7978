import { expect, test } from 'vitest';
import { simulateNova } from './nova.ts';

test('a storm in which Nova picks hosts finds no violation', async () => {
  const { violation, tally } = await simulateNova(1);
  expect(violation).toBeUndefined();
  expect(tally.get('server followed')).toBeGreaterThan(0);
});
