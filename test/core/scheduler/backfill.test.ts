import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../../src/model/quantity.ts';
import { SEEDED } from '../trees.ts';
import { Pool, policy, project, renew, slice, slices, topology, updated } from './pool.ts';

const grantedAt = (pool, name) => pool.slices[name].lease?.grantedAt;

describe('a reservation', () => {
  test('lets a slice pass that ends in time, and holds one that would not', () => {
    const pool = new Pool(topology(4), project('p'));

    pool.settle(
      slice('first', { cpu: 2 }),
      slice('large', { cpu: 4 }),
      slice('long', { duration: '61m' }),
      slice('short'),
    );

    expect([pool.running(), pool.status('long')]).toEqual([['first', 'short'], 'Queued: held-for-reservation']);
    pool.runUntil(DAY);
    expect([grantedAt(pool, 'large'), grantedAt(pool, 'long')]).toEqual([HOUR, 2 * HOUR]);
  });

  test('lets long slices have the room that it does not need, and no more', () => {
    const pool = new Pool(topology(1, 1, 1, 1, 1, 1), project('p'));
    pool.settle(slice('a', { count: 3, duration: '1m' }), slice('b', { count: 3 }));

    pool.at(MINUTE).settle(slice('large', { count: 4 }), ...slices('long', 3, { duration: '9h' }));

    expect(pool.running()).toEqual(['b', 'long0', 'long1']);
  });

  test('is of hosts, not of a count: a long slice goes where the reserved one could not', () => {
    const pool = new Pool(topology(4, 2), project('p'));

    pool.settle(slice('first', { cpu: 3 }), slice('large', { cpu: 4 }), ...slices('long', 3, { duration: '9h' }));

    expect([pool.hosts('long0'), pool.hosts('long1'), pool.hosts('long2')]).toEqual([['h1'], ['h1'], []]);
  });

  test("follows the reserved slice's placement rules", () => {
    const pool = new Pool(topology(2, 2), project('p'));
    const on = (host) => ({ placement: { within: [host] } });

    pool.settle(
      slice('first', { cpu: 2, ...on('h0') }),
      slice('pair', { count: 2, placement: { spread: 'host' } }),
      ...slices('long', 2, { duration: '9h' }),
    );

    expect(pool.running()).toEqual(['first', 'long0']);
  });

  test('keeps its part of a quota, and of what quotas leave', () => {
    const pool = new Pool(topology(12), project('p'), project('s', { mode: 'static', quota: { cpu: 4 } }));
    const three = (name, cpu) => [
      slice(`${name}-first`, { project: name }),
      slice(`${name}-large`, { project: name, cpu }),
      slice(`${name}-long`, { project: name, duration: '9h' }),
    ];

    pool.settle(...three('p', 8), ...three('s', 4));
    pool.runUntil(HOUR);

    expect(pool.running()).toEqual(['p-large', 's-large']);
  });

  test('does not hold a slice within its own quota, which still avoids reserved hosts where it can', () => {
    const pool = new Pool(topology(4, 2), project('p'), project('s', { mode: 'static', shares: 0, quota: { cpu: 2 } }));
    const own = (name, options) => slice(name, { project: 's', owner: 'bo', duration: '9h', ...options });
    pool.settle(slice('first', { cpu: 3 }), slice('large', { cpu: 4 }));

    pool.settle(own('anywhere'), own('there', { placement: { within: ['h0'] } }));

    expect([pool.hosts('anywhere'), pool.hosts('there')]).toEqual([['h1'], ['h0']]);
  });

  test('is avoided by a project that does not queue, too', () => {
    const pool = new Pool(topology(8, 4), project('p'), project('f', { mode: 'fcfs', quota: { cpu: 4 } }));
    pool.settle(slice('first', { placement: { within: ['h0'] } }), slice('large', { cpu: 8 }));

    pool.settle(slice('eager', { project: 'f', duration: '9h' }));

    expect(pool.hosts('eager')).toEqual(['h1']);
  });

  test('keeps what a quota does not name from the slices of that quota', () => {
    const host = topology(16);
    host.document.spec.hosts[0].resources.gpu = 4;
    const pool = new Pool(host, project('p'), project('s', { mode: 'static', shares: 0, quota: { cpu: 4 } }));
    const own = (name, gpu) => slice(name, { project: 's', duration: '9h', resources: { cpu: 1, gpu } });
    pool.settle(slice('first', { resources: { gpu: 1 } }), slice('large', { resources: { gpu: 4 } }));

    pool.settle(own('without', 0), own('with', 1));

    expect(pool.running()).toEqual(['first', 'without']);
  });

  test('goes to the next slice where the first waits for a runner', () => {
    const pool = new Pool(topology(2, 2), project('p'));
    pool.take(pool.runner({ zone: 'h0', epoch: 2 }));
    const away = slice('away', { placement: { within: ['h1'] } });

    pool.take(slice('first'), away, slice('large', { cpu: 2 }), slice('long', { duration: '9h' }));

    expect(['away', 'large', 'long'].map((name) => pool.status(name))).toEqual([
      'Queued: no-runner',
      'Queued: no-room',
      'Queued: held-for-reservation',
    ]);
  });

  test('is filled around with the shortest slices first', () => {
    const pool = new Pool(topology(3), project('p'));
    pool.settle(slice('first'), slice('large', { cpu: 3 }));

    pool.settle(...['50m', '5m', '20m'].map((duration) => slice(duration, { duration })));

    expect(pool.running()).toEqual(['20m', '5m', 'first']);
  });

  test("stops another user's renewal where it begins, and a refusal changes nothing", () => {
    const pool = new Pool(topology(2), project('p'));
    pool.settle(slice('one'), slice('two', { duration: '2h' }));
    pool.at(MINUTE).settle(slice('large', { owner: 'bo', cpu: 2 }));

    expect(pool.take(renew('one', DAY))).toEqual({ endsAt: 2 * HOUR });
    const before = pool.state.snapshot();
    expect(pool.take(renew('two', DAY)).refusal.code).toBe('held-for-reservation');
    expect(pool.state.snapshot()).toEqual(before);
  });

  test("does not stop its owner's renewal, nor that of a user who stands better", () => {
    const pool = new Pool(topology(2), project('p', { users: { ana: 1, bo: 0 } }));
    pool.settle(slice('hers'), slice('his', { owner: 'bo' }));
    pool.at(MINUTE).settle(slice('large', { owner: 'bo', cpu: 2 }));

    expect(['his', 'hers'].map((name, i) => pool.take(renew(name, (i + 1) * DAY)).endsAt)).toEqual([
      DAY + MINUTE,
      2 * DAY + MINUTE,
    ]);
  });

  test('is always kept: a slice starts just when it would have if nothing had come after it', () => {
    const request = fc.record({
      cpu: fc.integer({ min: 1, max: 3 }),
      count: fc.integer({ min: 1, max: 3 }),
      duration: fc.integer({ min: 1, max: 9 }).map((hours) => `${hours}h`),
      placement: fc.constantFrom({}, { spread: 'host' }, { together: 'host' }, { within: ['h1', 'h2'] }),
    });
    const cpus = fc.array(fc.integer({ min: 3, max: 6 }), { minLength: 3, maxLength: 4 });
    let passed = 0;
    const property = fc.property(cpus, fc.array(request, { minLength: 12, maxLength: 12 }), (sizes, requests) => {
      const inputs = requests.map((each, i) => slice(`s${i}`, each));
      const pool = new Pool(topology(...sizes), project('p'));
      pool.settle(...inputs);
      const reserved = inputs.findIndex(({ uid }) => pool.slices[uid].phase === 'Queued');
      fc.pre(reserved >= 0);
      const alone = new Pool(topology(...sizes), project('p'));
      alone.settle(...inputs.slice(0, reserved + 1));

      for (const each of [pool, alone]) each.runUntil(9 * HOUR);

      const start = grantedAt(alone, `s${reserved}`);
      expect(grantedAt(pool, `s${reserved}`)).toBe(start);
      passed += inputs.slice(reserved + 1).filter(({ uid }) => grantedAt(pool, uid) < start).length;
    });
    fc.assert(property, { ...SEEDED, numRuns: 100 });
    expect(passed).toBeGreaterThan(100);
  });
});

describe('age', () => {
  /** Ana keeps the pool full of staggered slices, and more always wait. */
  function overloaded(shares, ...setup) {
    const pool = new Pool(
      topology(4),
      project('p', { shares: shares.ana }),
      project('q', { shares: shares.bo }),
      ...setup,
    );
    pool.settle(...[1, 2, 3, 4].map((hours) => slice(`first${hours}`, { duration: `${hours}h` })));
    const topUp = (now) => slices(`at${now}-`, 4 - pool.state.queue.slicesOf('p/ana').length, { duration: '4h' });
    return { pool, topUp };
  }
  const large = { project: 'q', owner: 'bo', cpu: 4, duration: '12h' };

  test.for([
    ['a day', [], DAY],
    ['reserveAfter', [policy({ reserveAfter: '6h' })], 6 * HOUR],
  ])('gets a large slice without shares its room after %s', ([, setup, afterMs]) => {
    const { pool, topUp } = overloaded({ ana: 1, bo: 0 }, ...setup);
    pool.settle(slice('large', large), ...topUp(0));

    pool.runUntil(2 * DAY, topUp);

    expect(grantedAt(pool, 'large')).toBeGreaterThanOrEqual(afterMs);
    expect(grantedAt(pool, 'large')).toBeLessThanOrEqual(afterMs + 4 * HOUR);
  });

  test('reserves for each aged slice in turn, so that nothing long slips in before the second', () => {
    const pool = new Pool(topology(4), project('p'), project('q', { shares: 0 }));
    pool.settle(slice('first', { cpu: 3, duration: '30h' }));
    pool.settle(slice('half', { ...large, cpu: 2, duration: '1h' }), slice('whole', { ...large, owner: 'cy' }));

    pool.submit(25 * HOUR, slice('long', { duration: '7h' }));
    expect(pool.status('long')).toBe('Queued: held-for-reservation');
    pool.settle(slice('short', { duration: '6h' }));
    pool.runUntil(2 * DAY);

    expect(['short', 'half', 'whole'].map((name) => grantedAt(pool, name) / HOUR)).toEqual([25, 30, 31]);
  });

  test('counts from when a running slice asked to grow', () => {
    const { pool, topUp } = overloaded({ ana: 1, bo: 0 });
    const old = { ...large, cpu: 1, duration: '30d' };
    pool.settle(slice('old', old));
    pool.runUntil(4 * HOUR);
    pool.submit(3 * DAY, ...[1, 2, 3].map((hours) => slice(`next${hours}`, { duration: `${hours}h` })), ...topUp(0));

    pool.settle(updated(slice('old', { ...old, count: 2 })));

    pool.runUntil(4 * DAY - 1, topUp);
    expect(pool.hosts('old').length).toBe(1);
    pool.runUntil(5 * DAY, topUp);
    expect(pool.hosts('old').length).toBe(2);
  });

  test('does not let a small share live off it under lasting overload', () => {
    const { pool, topUp } = overloaded({ ana: 95, bo: 5 });
    pool.settle(...slices('large', 30, large), ...topUp(0));

    pool.runUntil(30 * DAY, topUp);

    // A turn each day would be thirty slices, and half of the pool. Its share is three.
    const granted = Object.keys(pool.slices).filter((name) => name.startsWith('large') && grantedAt(pool, name));
    expect(granted.length).toBeGreaterThanOrEqual(3);
    expect(granted.length).toBeLessThanOrEqual(5);
  });
});

test('an instance that was lost is replaced ahead of those with better shares', () => {
  const pool = new Pool(topology(1, 1, 1), project('p', { shares: 0 }), project('q'));
  const gone = { id: 'gone', zone: 'h0' };
  pool.settle(pool.runner(gone), slice('pair', { count: 2, duration: '9h' }));
  pool.take(
    pool.report(() => undefined),
    { ...pool.report(() => ({ state: 'running', startedAt: 0 })), ...gone },
  );
  pool.settle(...slices('other', 3, { project: 'q' }));

  pool.settle(pool.runner({ ...gone, retired: true }));

  expect([pool.hosts('pair').sort(), pool.running()]).toEqual([
    ['h0', 'h1'],
    ['other0', 'pair'],
  ]);
});

describe('multifactor', () => {
  const nextUnder = (spec) => {
    const pool = new Pool(
      topology(1),
      policy({ algorithm: 'multifactor', ...spec }),
      project('p', { users: { ana: 1, bo: 1 } }),
    );
    pool.settle(slice('first', { duration: '10h' }), slice('old'));
    pool.submit(9 * HOUR, slice('new', { owner: 'bo' }));
    pool.runUntil(10 * HOUR);
    return pool.running();
  };

  test.for([
    [{}, 'new'],
    [{ ageWeight: 1 }, 'new'],
    [{ ageWeight: 1, maxAge: '10h' }, 'old'],
    [{ ageWeight: 20 }, 'old'],
  ])('with %j the %s slice goes first', ([spec, name]) => expect(nextUnder(spec)).toEqual([name]));
});

describe('explain', () => {
  const startOf = (pool, name) => Date.parse(pool.explain(name).estimatedStart);

  test('tells each cause from the others', () => {
    const pool = new Pool(topology(3, 3, 3), project('p'), project('s', { mode: 'static', quota: { cpu: 1 } }));
    pool.settle(slice('first', { cpu: 2, count: 3 }), ...slices('own', 2, { project: 's' }));
    pool.settle(slice('whole', { count: 8 }), slice('wide', { cpu: 2 }), slice('long', { duration: '2h' }));
    pool.settle(slice('there', { placement: { within: pool.hosts('own0') } }));

    expect(['own1', 'whole', 'wide', 'long', 'there'].map((name) => pool.explain(name).cause)).toEqual([
      'over-quota',
      'behind-others',
      'fragmented',
      'held-for-reservation',
      'behind-others',
    ]);
    expect(Date.parse(pool.explain('whole').reservedFrom)).toBe(HOUR);
  });

  test('estimates the start that then happens, for every slice of a mixed queue', () => {
    const pool = new Pool(topology(4, 2), project('p', { shares: 2 }), project('q'));
    const requests = Array.from({ length: 24 }, (_, i) =>
      slice(`s${i}`, { project: 'pq'[i % 2], cpu: 1 + ((i * 5) % 4), duration: `${10 + ((i * 37) % 90)}m` }),
    );
    pool.settle(...requests);
    const queued = requests.map(({ uid }) => uid).filter((uid) => pool.slices[uid].phase === 'Queued');
    const estimates = queued.map((name) => startOf(pool, name));

    pool.runUntil(DAY);

    expect(queued.length).toBeGreaterThan(15);
    expect(estimates).toEqual(queued.map((name) => grantedAt(pool, name)));
  });

  test('reckons the far end of a long queue by the work ahead', () => {
    const pool = new Pool(topology(10), project('p'));
    for (const prefix of 'abc') pool.settle(...slices(prefix, 900));

    expect(pool.explain('c899').position).toBe(2690);
    expect(startOf(pool, 'c899') / HOUR).toBeCloseTo(269, -0.5);
  });
});
