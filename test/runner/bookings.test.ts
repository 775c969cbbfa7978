import { expect, test } from 'vitest';
import { heldBack } from '../../src/runner/capacity.ts';

const lease = (host, cpu, terms, run) => ({ terms: { host, amounts: { cpu }, ...terms }, run: { number: 0, ...run } });
const booking = (host, cpu) => lease(host, cpu, { startsAt: 100, capacity: { cpu: 3 } });

test('a booking waits for its time, and then for those that are still stopping in its room', () => {
  const stopping = lease('a', 2, { endsAt: 100 }, { started: true, killAt: 130 });
  const bookings = [booking('a', 2), booking('a', 1), booking('b', 3)];
  const held = (others, now) => bookings.map((each) => heldBack([...others, ...bookings], now).has(each));

  expect(held([stopping], 99)).toEqual([true, true, true]);
  expect(held([stopping], 100)).toEqual([true, false, false]);
  expect(held([], 110)).toEqual([false, false, false]);
});
