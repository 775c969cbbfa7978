import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { statusOf } from '../../../src/core/tickets/status.ts';
import { sliceSpec } from '../../../src/model/kinds/slice.ts';
import { HOUR, MINUTE } from '../../../src/model/quantity.ts';
import { deleted, Pool, project, slice, topology } from './pool.ts';

const poolOf = (...cpus) => new Pool(topology(...cpus), project('p'), project('q'));
const refusing = (hosts) => (instance) =>
  instance.phase === 'Ticketed' &&
  (hosts.includes(instance.host)
    ? { state: 'ended', reason: { code: 'no-room', message: 'full' } }
    : { state: 'running', startedAt: 0 });

describe('a group with minCount', () => {
  test('gets as many as fit its rules and its quota, if that is enough', () => {
    const cases = fc.record({
      cpus: fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 5 }),
      quota: fc.integer({ min: 1, max: 20 }),
      minCount: fc.integer({ min: 1, max: 5 }),
      extra: fc.integer({ min: 0, max: 12 }),
      spread: fc.constantFrom(undefined, 'host'),
    });
    const check = ({ cpus, quota, minCount, extra, spread }) => {
      const cpu = Math.min(
        quota,
        cpus.reduce((a, b) => a + b),
      );
      const pool = new Pool(topology(...cpus), project('p', { mode: 'static', quota: { cpu } }));
      pool.settle(slice('s', { count: minCount + extra, minCount, placement: { spread } }));
      const most = Math.min(cpu, minCount + extra, spread ? cpus.length : cpu);
      expect(pool.hosts('s')).toHaveLength(most >= minCount ? most : 0);
      expect(pool.slices.s.phase).toBe(most >= minCount ? 'Running' : 'Rejected');
    };
    fc.assert(fc.property(cases, check), { seed: 1, numRuns: 150 });
  });

  test('says what it has, and takes the rest as room appears', () => {
    const [pool, other] = [poolOf(4), slice('other', { cpu: 2 })];
    pool.settle(other);
    pool.settle(slice('s', { count: 4, minCount: 2 }));
    expect(statusOf(pool.slices.s)).toMatchObject({
      reason: { code: 'partial', message: 'it has 2 of 4 instances; the rest follow as room appears' },
      groups: { main: { count: 4, minCount: 2, granted: 2 } },
    });
    pool.settle(deleted(other));
    expect([pool.status('s'), pool.hosts('s').length]).toEqual(['Running: running', 4]);
  });

  test('tops up a later group where an earlier one does not fit', () => {
    const [pool, other] = [poolOf(4), slice('other')];
    const group = (cpu) => ({ count: 2, minCount: 1, resources: { cpu } });
    pool.settle(other, slice('s', { groups: { big: group(2), small: group(1) } }));
    pool.settle(deleted(other));
    expect(statusOf(pool.slices.s).groups).toMatchObject({ big: { granted: 1 }, small: { granted: 2 } });
  });

  test('has room reserved for its minimum, and none for the rest', () => {
    const pool = poolOf(4);
    pool.settle(slice('a', { cpu: 2, duration: '1h' }), slice('b', { cpu: 2, duration: '2h' }));
    pool.settle(slice('s', { project: 'q', count: 4, minCount: 2, duration: '5h' }));
    expect(Date.parse(pool.explain('s').reservedFrom)).toBe(HOUR);
    pool.runUntil(HOUR);
    expect(pool.hosts('s')).toHaveLength(2);
    expect(pool.explain('s').reservedFrom).toBeUndefined();
  });

  test('leaves alone the room that is reserved for another', () => {
    const pool = poolOf(6);
    pool.settle(slice('a', { cpu: 2 }));
    pool.submit(MINUTE, slice('wide', { project: 'q', cpu: 5 }));
    pool.submit(2 * MINUTE, slice('s', { count: 4, minCount: 1, duration: '5h' }));
    expect(pool.hosts('s')).toHaveLength(1);
    expect(pool.runUntil(HOUR).running()).toEqual(['s', 'wide']);
  });

  test('is booked for as many as fit then', () => {
    const pool = poolOf(3);
    pool.settle(slice('s', { count: 5, minCount: 2, startAt: new Date(HOUR).toISOString() }));
    expect([pool.status('s'), pool.hosts('s').length]).toEqual(['Ticketed: booked', 3]);
  });

  test('does not top up a booking with room that is reserved for another', () => {
    const pool = poolOf(4);
    pool.settle(slice('a', { cpu: 2, duration: '90m' }));
    pool.submit(MINUTE, slice('wide', { project: 'q', cpu: 3 }));
    pool.submit(2 * MINUTE, slice('s', { count: 4, minCount: 1, startAt: new Date(2 * HOUR).toISOString() }));
    expect(pool.hosts('s')).toHaveLength(1);
    expect(Date.parse(pool.explain('wide').reservedFrom)).toBe(1.5 * HOUR);
  });

  test('runs although a runner refuses some, and ends well once it has given up on them', () => {
    const pool = poolOf(1, 1, 1);
    pool.take(slice('s', { count: 3, minCount: 2 }));
    for (let i = 0; i < 8; i++) pool.take(pool.report(refusing(['h2'])));
    expect(pool.slices.s).toMatchObject({ phase: 'Running', attempt: 1 });
    expect(pool.slices.s.reason.message).toMatch(/2 of 3 instances; the rest were refused too often/);
    pool.take(pool.report(({ phase }) => phase === 'Running' && { state: 'ended', exited: true, exitCode: 0 }));
    expect(pool.status('s')).toBe('Ended: exited');
  });

  test('is undone where too few start', () => {
    const pool = poolOf(1, 1, 1);
    pool.take(slice('s', { count: 3, minCount: 2 }));
    pool.take(pool.report(refusing(['h1', 'h2'])));
    expect(pool.slices.s.attempt).toBe(2);
  });

  test('is undone where those that start are not available enough', () => {
    const hosts = ['h0', 'h1', 'h2'].map((name, i) => ({ name, resources: { cpu: 1 }, availability: i ? 0.5 : 0.99 }));
    const lab = topology();
    const pool = new Pool({ ...lab, document: { ...lab.document, spec: { hosts } } }, project('p'));
    pool.take(slice('s', { count: 3, minCount: 2, placement: { minAvailability: 0.99 } }));
    pool.take(pool.report(refusing(['h0'])));
    expect(pool.slices.s.attempt).toBe(2);
  });

  test.each([
    [{ count: 2, minCount: 3 }, "is more than the group's count, 2"],
    [{ count: 4, minCount: 1, active: 2 }, "is more than the group's minCount, 1"],
    [{ count: 4, minCount: 1, placement: { need: 2 } }, "is more than the group's minCount, 1"],
  ])('refuses %j', (main, message) => {
    expect(sliceSpec.safeParse({ groups: { main } }).error.issues).toMatchObject([{ message }]);
  });
});
