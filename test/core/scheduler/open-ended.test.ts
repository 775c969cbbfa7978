import { describe, expect, test } from 'vitest';
import { strandedIn } from '../../../src/core/scheduler/leases/open-ended.ts';
import { occupancyOf } from '../../../src/core/scheduler/sites/hosts.ts';
import { statusOf } from '../../../src/core/tickets/status.ts';
import { sliceSpec } from '../../../src/model/kinds/slice.ts';
import { DAY, HOUR, MINUTE } from '../../../src/model/quantity.ts';
import { deleted, Pool, project, renew, slice, topology, updated } from './pool.ts';

const withQuota = (cpu, more) => project('p', { mode: 'static', quota: { cpu }, ...more });
const service = (options) => slice('service', { duration: 'unlimited', cpu: 2, ...options });

function serving() {
  const pool = new Pool(topology(4), withQuota(4));
  pool.settle(service());
  return pool;
}

describe('an open-ended lease', () => {
  test('sets no deadline, shows no end, and ends when it is deleted', () => {
    const pool = serving();
    expect(pool.state.nextDeadline).toBeUndefined();
    expect(statusOf(pool.slices.service)).toMatchObject({ phase: 'Running', openEnded: true, endsAt: undefined });
    pool.at(20_000 * DAY).settle();
    expect(pool.running()).toEqual(['service']);
    pool.settle(deleted(service()));
    expect([pool.status('service'), pool.freeCpus()]).toEqual(['Ended: deleted', [4]]);
  });

  test.each([
    [project('p'), {}, 'no-quota', /p has none for cpu$/],
    [withQuota(4), { resources: { cpu: 1, gpu: 1 } }, 'no-quota', /p has none for gpu$/],
    [withQuota(4, { maxLifetime: '7d' }), {}, 'too-long', /no end; p allows at most 7d/],
    [withQuota(1), {}, 'exceeds-quota', /the quota of p is 1/],
  ])('is refused with the cause (%#)', (home, options, code, message) => {
    const { refusal } = new Pool(topology(4), home).take(service(options));
    expect(refusal).toEqual({ code, message: expect.stringMatching(message) });
  });

  test('is not best-effort', () => {
    const { error } = sliceSpec.safeParse(service({ class: 'best-effort' }).document.spec);
    expect(error.issues).toMatchObject([{ path: ['duration'] }]);
  });

  test('leaves a slice that waits only for it no reservation, so that the next one has it', () => {
    const pool = serving();
    pool.settle(slice('short'));
    pool.submit(MINUTE, slice('wide', { cpu: 3 }), slice('next', { cpu: 2 }));
    expect(pool.explain('wide')).toMatchObject({
      reason: { code: 'held-open-ended' },
      cause: 'held-open-ended',
      reservedFrom: undefined,
      estimatedStart: undefined,
    });
    expect(Date.parse(pool.explain('next').reservedFrom)).toBe(HOUR);
  });

  test('blocks a booking however far ahead', () => {
    const { refusal } = serving().take(slice('later', { cpu: 3, startAt: new Date(20 * DAY).toISOString() }));
    expect(refusal).toMatchObject({ code: 'booked-up', message: expect.stringContaining('nor later') });
  });

  test('gets an end from a renewal', () => {
    const pool = serving();
    expect(pool.at(DAY).settle(renew('service', HOUR))).toEqual({ endsAt: DAY + HOUR });
    expect(pool.runUntil(2 * DAY).status('service')).toBe('Ended: lease-ended');
    expect(pool.state.accounts.get('p/ana').total).toBeCloseTo((DAY + HOUR) / 2000);
  });

  test('outlives its quota, but does not grow without one', () => {
    const pool = serving();
    pool.settle(updated(project('p')));
    expect(pool.take(updated(service({ count: 2 }))).refusal.code).toBe('no-quota');
    expect(pool.running()).toEqual(['service']);
  });

  test('gets none of the instances that it still waits for while it has no quota', () => {
    const pool = new Pool(topology(4), withQuota(2));
    pool.settle(service({ count: 2, minCount: 1 }));

    pool.settle(updated(project('p')));
    expect(pool.hosts('service')).toHaveLength(1);
    pool.settle(updated(withQuota(4)));
    expect(pool.hosts('service')).toHaveLength(2);
  });

  test('keeps its host from ever being empty', () => {
    const found = occupancyOf(serving().state, 0, 'h0');
    expect(found).toMatchObject({ leases: 1, openEnded: 1, emptyBy: undefined, holders: [{ until: undefined }] });
  });

  test("holds a lost runner's room, and says so, until that runner is deleted", () => {
    const pool = serving();
    for (const at of [5 * MINUTE, HOUR, 400 * DAY]) pool.at(at).take(pool.runner({ heardAt: 0 }));
    expect([pool.freeCpus(), strandedIn(pool.state)]).toEqual([[2], [{ runner: 'r', slices: ['p/service'] }]]);
    expect(pool.state.nextDeadline).toBeUndefined();
    pool.take(pool.runner({ retired: true }));
    expect([pool.freeCpus(), strandedIn(pool.state)]).toEqual([[4], []]);
  });
});
