import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../src/model/quantity.ts';
import { deleted, Pool, project, slice, slices, topology, updated } from './pool.ts';

describe('the order of the queue', () => {
  test('a burst is split by shares within one cycle, whoever came first', () => {
    const pool = new Pool(topology(8), project('p', { shares: 1 }), project('q', { shares: 3 }));

    pool.settle(...slices('p', 8), ...slices('q', 8, { project: 'q' }));

    expect(pool.running()).toEqual(['p0', 'p1', 'q0', 'q1', 'q2', 'q3', 'q4', 'q5']);
  });

  test('a project without shares gets only what nobody else wants', () => {
    const pool = new Pool(topology(3), project('p', { shares: 0 }), project('q'));

    pool.settle(...slices('p', 2), ...slices('q', 2, { project: 'q' }));

    expect(pool.running()).toEqual(['p0', 'q0', 'q1']);
  });

  test('a burst is split by the time asked for, and one with long leases still gets its part', () => {
    const pool = new Pool(topology(14), project('p'));

    pool.settle(...slices('hour', 14), ...slices('year', 14, { owner: 'bo', duration: '365d' }));

    expect(pool.running().filter((name) => name.startsWith('year'))).toEqual(['year0', 'year1']);
  });

  test('under overload, projects get 70 and 30 percent, and users their parts of that, whatever their slices are like', () => {
    const pool = new Pool(
      topology(10),
      project('p', { shares: 70, users: { ana: 5, bo: 2 } }),
      project('q', { shares: 30 }),
    );
    const users = [
      { project: 'p', owner: 'ana', duration: '3m' },
      { project: 'p', owner: 'bo', duration: '7m' },
      { project: 'q', owner: 'cy', duration: '11m' },
    ];

    for (let minute = 0; minute <= 360; minute++) {
      pool.at(minute * MINUTE).rank();
      const lacking = (user) => 10 - pool.state.queue.slicesOf(`${user.project}/${user.owner}`).length;
      pool.settle(...users.flatMap((user) => slices(`${user.owner}-${minute}-`, lacking(user), user)));
    }

    const percents = ['p/ana', 'p/bo', 'q/cy'].map((key) => (100 * pool.state.accounts.get(key).total) / (6 * 3600));
    for (const [i, share] of [50, 20, 30].entries()) expect(Math.abs(percents[i] - share)).toBeLessThan(2);
  });
});

test('a slice gets all its instances or none, and starts in the cycle that frees its room', () => {
  const pool = new Pool(topology(500, 500), project('p'));
  pool.settle(slice('small'), slice('large', { groups: { a: { count: 400 }, b: { count: 600 } } }));
  expect([pool.hosts('large'), pool.freeCpus()]).toEqual([[], [499, 500]]);

  pool.take(pool.report(() => ({ state: 'ended', exited: true, exitCode: 0 })));

  expect([pool.hosts('large').length, pool.freeCpus()]).toEqual([1000, [0, 0]]);
});

describe('modes and quotas', () => {
  const shared = () =>
    new Pool(
      topology(4, 4),
      project('p', { maxLifetime: '2h' }),
      project('static', { mode: 'static', quota: { cpu: 2 } }),
      project('fcfs', { mode: 'fcfs', quota: { cpu: 1 } }),
    );

  test.for([
    ['p', 5, 'Queued: pool-full', 'needs 1 cpu; the part of the pool that quotas leave is 5 cpu, with 0 cpu free'],
    ['static', 2, 'Queued: over-quota', 'needs 1 cpu; the quota of static is 2 cpu, with 0 cpu free'],
    [
      'fcfs',
      1,
      'Rejected: over-quota',
      'needs 1 cpu; the quota of fcfs is 1 cpu, with 0 cpu free, and fcfs does not queue',
    ],
  ])('project %s runs %i slices, and the next is %s', ([name, count, status, message]) => {
    const pool = shared();

    pool.settle(...slices('s', count, { project: name }), slice('next', { project: name }));

    expect([pool.running().length, pool.status('next'), pool.slices.next.reason.message]).toEqual([
      count,
      status,
      message,
    ]);
  });

  test('a quota is there for its project, however long the others queue', () => {
    const pool = shared();
    pool.settle(...slices('s', 20));

    pool.settle(slice('a', { project: 'static', count: 2 }), slice('b', { project: 'fcfs' }));

    expect(pool.running()).toEqual(['a', 'b', 's0', 's1', 's2', 's3', 's4']);
  });

  test.for([
    ['never-fits', 'needs 5 cpu on one host in the pool; the most free on any is 4 cpu', { cpu: 5 }],
    ['never-fits', 'each in its own host; there is room in 2', { count: 3, placement: { spread: 'host' } }],
    ['never-fits', 'needs 6 cpu; the part of the pool that quotas leave is 5 cpu', { count: 6 }],
    ['exceeds-quota', 'needs 3 cpu; the quota of static is 2 cpu', { project: 'static', cpu: 3 }],
    ['too-long', 'asks for 3h; p allows at most 2h', { duration: '3h' }],
    ['unknown-project', 'there is no project nope', { project: 'nope' }],
    ['unknown-name', 'unknown zone "mars"', { placement: { within: ['mars'] } }],
    ['unknown-name', 'unknown image "nope"', { image: 'nope' }],
  ])('a slice is rejected as %s: %s', ([code, message, options]) => {
    const pool = shared();

    const { refusal } = pool.take(slice('s', options));

    expect(refusal).toEqual({ code, message: expect.stringContaining(message) });
    expect([pool.slices.s.phase, pool.state.slices.size]).toEqual(['Rejected', 0]);
  });
});

test('a pool may not shrink under a lease, and a queued slice that no longer fits it is rejected', () => {
  const pool = new Pool(topology(2, 2), project('p'));
  pool.settle(slice('held', { cpu: 2 }), slice('waiting', { count: 4 }));

  expect(pool.take(updated(topology(1, 2))).refusal.code).toBe('lease-in-the-way');
  expect(pool.take(deleted(project('p'))).refusal.code).toBe('in-use');
  expect(pool.take(updated(topology(2))).refusal).toBeUndefined();
  expect([pool.status('waiting'), pool.freeCpus()]).toEqual(['Rejected: never-fits', [0]]);
});

test('explain gives the fair position, the cause, and when leases will have left room', () => {
  const pool = new Pool(topology(2), project('p'), project('q', { users: { ana: 1 } }));
  pool.settle(slice('short'), slice('long', { duration: '2h' }));
  pool.at(MINUTE).settle(slice('early', { cpu: 2 }), slice('late', { project: 'q' }));
  const before = pool.state.snapshot();
  const startsAt = (name) => Date.parse(pool.explain(name).estimatedStart);

  expect(pool.explain('late')).toMatchObject({ position: 1, queued: 2, factor: 1, reason: { code: 'pool-full' } });
  expect(pool.explain('early')).toMatchObject({ position: 2, factor: 0.5 });
  expect([startsAt('late'), startsAt('early')]).toEqual([HOUR, 2 * HOUR]);
  expect(pool.explain('short')).toMatchObject({ phase: 'Running', groups: { main: { hosts: ['h0'] } } });
  expect(pool.state.snapshot()).toEqual(before);
});
