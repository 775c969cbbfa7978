import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rescale } from '../../../src/core/services/scaling.ts';

const MINUTE = 60_000;
const bounds = { min: 2, max: 6, target: 10, downAfter: '5m' };

test('the size covers the load within its bounds, and never falls below what was needed in the last while', () => {
  const loads = fc.array(fc.option(fc.nat(90), { nil: undefined, freq: 20 }), { minLength: 30, maxLength: 60 });
  let shrunk = 0;
  const holds = (perMinute) => {
    const needed = perMinute.map((load = 0) => Math.min(6, Math.max(2, Math.ceil(load / 10))));
    let [scale, lastShrunk] = [undefined, -5];
    perMinute.forEach((load, minute) => {
      const next = rescale(
        { ...bounds, metric: load === undefined ? undefined : [load] },
        scale,
        undefined,
        minute * MINUTE,
      ).scale;
      expect(next.replicas).toBeGreaterThanOrEqual(Math.max(...needed.slice(Math.max(0, minute - 5), minute + 1)));
      expect(next.replicas).toBeLessThanOrEqual(6);
      if (next.replicas < scale?.replicas) {
        expect(minute - lastShrunk).toBeGreaterThanOrEqual(5);
        [lastShrunk, shrunk] = [minute, shrunk + 1];
      }
      scale = next;
    });
  };
  fc.assert(fc.property(loads, holds), { seed: 9, numRuns: 100 });
  expect(shrunk).toBeGreaterThan(20);
});

test('a size set by hand counts once, within the bounds', () => {
  const idle = { ...bounds, metric: [0] };
  const byHand = rescale(idle, { replicas: 2 }, 9, 0);
  expect(byHand).toMatchObject({ scale: { replicas: 6 }, wakeAt: 5 * MINUTE });
  expect(rescale(idle, byHand.scale, 9, 5 * MINUTE)).toEqual({ scale: { replicas: 2, asked: 9 } });
});
