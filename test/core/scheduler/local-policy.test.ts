import fc from 'fast-check';
import { expect, test } from 'vitest';
import { capsOn } from '../../../src/core/pool/division.ts';
import { formatInstant, HOUR, MINUTE } from '../../../src/model/quantity.ts';
import { Pool, project, renew, slice, slices, topology } from './pool.ts';

/** One runner, with a policy, for hosts of these sizes. `p` is a guest at the site. */
class Site extends Pool {
  constructor(policy, ...cpus) {
    super(topology(...cpus), project('p'), project('q'), project('home'));
    this.restart(policy);
  }

  restart(policy) {
    this.stated = { policy, epoch: (this.stated?.epoch ?? 1) + 1 };
    this.settle(this.runner());
  }

  runner(fields) {
    return super.runner({ ...this.stated, ...fields });
  }
}

const HALF = { keep: '50%', local: ['home'] };
const at = (hours) => formatInstant(hours * HOUR);

test('guests share what is not kept, and local projects may use all', () => {
  const pool = new Site(HALF, 4);
  pool.settle(slice('a'), slice('b', { project: 'q' }));
  pool.settle(slice('c'));
  expect(pool.slices.c.reason).toEqual({
    code: 'site-policy',
    message: 'it would fit, but h0 keeps a part for local projects, and has 0 cpu for p',
  });
  pool.settle(slice('local', { project: 'home', cpu: 2 }));
  expect(pool.running()).toEqual(['a', 'b', 'local']);

  const alone = new Site(HALF, 4);
  alone.settle(slice('all', { project: 'home', cpu: 4 }));
  expect(alone.running()).toEqual(['all']);
});

test('what local projects hold comes from their part first', () => {
  const pool = new Site({ keep: { cpu: 3 }, local: ['home'] }, 4);
  pool.settle(slice('local', { project: 'home', cpu: 3 }));
  pool.settle(slice('a'));
  expect(pool.running()).toEqual(['a', 'local']);
});

test.each([
  [{ deny: ['p'] }, 'the site of h0 does not admit p'],
  [{ allow: ['q'] }, 'the site of h0 does not admit p'],
  [{ capacity: { h0: { cpu: 2 } } }, "h0 is smaller by its site's own figure, and has 2 cpu for p"],
  [HALF, 'h0 keeps a part for local projects, and has 2 cpu for p'],
])('under %j a slice waits, holds nobody up, and starts once the policy goes', (policy, cause) => {
  const pool = new Site(policy, 4);
  pool.settle(slice('a', { cpu: 3 }), slice('booked', { cpu: 3, startAt: at(5) }));
  expect(pool.explain('a').reason).toEqual({ code: 'site-policy', message: `it would fit, but ${cause}` });
  expect(pool.status('booked')).toBe('Rejected: site-policy');
  pool.settle(slice('b', { project: 'q', duration: '9h' }));
  expect(pool.running()).toEqual(['b']);
  pool.restart(undefined);
  expect(pool.running()).toEqual(['a', 'b']);
});

test("a booking takes the guests' room for its own time only", () => {
  const pool = new Site(HALF, 4);
  pool.settle(slice('booked', { cpu: 2, startAt: at(2) }));
  pool.settle(slice('rival', { project: 'q', startAt: at(2) }), slice('long', { project: 'q', duration: '3h' }));
  pool.settle(slice('short'), slice('local', { project: 'home', cpu: 2, duration: '3h' }));
  expect(['rival', 'long'].map((name) => pool.status(name))).toEqual(['Rejected: booked-up', 'Queued: booked-up']);
  expect(pool.running()).toEqual(['local', 'short']);
  expect(pool.settle(renew('short', 5 * HOUR))).toEqual({ endsAt: 2 * HOUR });
});

test("a reservation in the guests' room is not starved by smaller guests", () => {
  const pool = new Site(HALF, 4);
  pool.submit(0, slice('first'));
  pool.submit(1, slice('wide', { project: 'q', cpu: 2 }));
  pool.submit(2, slice('long', { duration: '5h' }));
  expect(pool.status('long')).toBe('Queued: held-for-reservation');
  expect(pool.runUntil(HOUR).running()).toEqual(['wide']);
});

test("a best-effort guest yields the guests' room, though the host has more", () => {
  const pool = new Site(HALF, 4);
  pool.settle(slice('surplus', { class: 'best-effort', cpu: 2 }));
  pool.settle(slice('sure', { project: 'q', cpu: 2 }));
  expect(pool.runUntil(30 * MINUTE).running()).toEqual(['sure']);
});

test('a stricter policy ends no lease, and renews none of a project that it denies', () => {
  const pool = new Site(undefined, 4);
  pool.settle(...slices('a', 3));
  pool.restart({ ...HALF, deny: ['p'] });
  pool.settle(slice('guest', { project: 'q' }), slice('local', { project: 'home' }));
  expect(pool.running()).toEqual(['a0', 'a1', 'a2', 'local']);
  expect(pool.settle(renew('a0', 2 * HOUR)).refusal.code).toBe('site-policy');
});

test('guests are granted just what the hosts leave them, however wide their slices', () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1, maxLength: 40, size: 'max' });
  const counts = fc.array(fc.integer({ min: 1, max: 30 }), { maxLength: 4 });
  const holds = (cpus, kept, asked) => {
    const pool = new Site({ keep: { cpu: kept }, local: ['home'] }, ...cpus);
    let left = cpus.reduce((total, cpu) => total + Math.max(0, cpu - kept), 0);
    for (const [i, count] of asked.entries()) {
      pool.settle(slice(`s${i}`, { count }));
      expect(pool.running().includes(`s${i}`)).toBe(count <= left);
      if (count <= left) left -= count;
    }
    for (const [i, free] of pool.freeCpus().entries()) expect(free).toBeGreaterThanOrEqual(Math.min(kept, cpus[i]));
  };
  fc.assert(fc.property(sizes, fc.integer({ min: 1, max: 11 }), counts, holds), { seed: 1, numRuns: 60 });
});

test('the caps allow just those holdings that can be housed in the parts', () => {
  const names = ['a', 'b', 'c', 'd'];
  const part = fc.record({ cpu: fc.integer({ min: 0, max: 2 }), projects: fc.subarray(names) });
  const canHouse = ([unit, ...others], rooms) =>
    !unit ||
    rooms.some(
      (room) =>
        room.cpu > 0 &&
        room.projects.includes(unit) &&
        canHouse(
          others,
          rooms.map((each) => (each === room ? { ...room, cpu: room.cpu - 1 } : each)),
        ),
    );
  const units = fc.array(fc.constantFrom(...names), { maxLength: 6, size: 'max' });
  const holds = (parts, held) => {
    const lent = parts.map(({ cpu, projects }) => ({ size: { cpu }, projects, keptFor: '' }));
    const rest = { cpu: parts.reduce((left, { cpu }) => left - cpu, 6), projects: names };
    const caps = capsOn('h', { cpu: 6 }, undefined, lent);
    expect(caps.every(({ binds, most }) => held.filter(binds).length <= most.cpu)).toBe(
      canHouse(held, [...parts, rest]),
    );
  };
  fc.assert(fc.property(fc.array(part, { maxLength: 3 }), units, holds), { seed: 1, numRuns: 1000 });
});
