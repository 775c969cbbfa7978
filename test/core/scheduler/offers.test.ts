import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { calendarOf } from '../../../src/core/offers/calendar.ts';
import { listOffers } from '../../../src/core/offers/offers.ts';
import { MOST_PERIODS } from '../../../src/model/offers.ts';
import { formatInstant, HOUR, MINUTE } from '../../../src/model/quantity.ts';
import { SEEDED } from '../trees.ts';
import { Pool, policy, project, slice, topology } from './pool.ts';

const at = (hours) => formatInstant(hours * HOUR);
const viewer = { project: 'p', owner: 'ana' };
const offers = (pool, terms) => listOffers(pool.state, pool.context, { ...viewer, ...terms });
const calendar = (pool, terms) => calendarOf(pool.state, pool.context, { ...viewer, ...terms });
const cpusOffered = (pool, terms) =>
  Object.fromEntries(offers(pool, terms).items.map(({ host, free }) => [host, free.cpu]));
const cpusOver = ({ periods }) => periods.map(({ from, free }) => [Date.parse(from) / HOUR, free.cpu]);
const on = (host) => ({ placement: { within: [host] } });
const command = (command) => ({ type: 'command', command });

function laidOut(spec) {
  const input = topology();
  return { ...input, document: { ...input.document, spec } };
}

describe('offers', () => {
  test('have what is free for the whole time, and no host that is full, cordoned or unserved', () => {
    const pool = new Pool(topology(4, 4, 1, 4), project('p'), project('q'));
    pool.settle(slice('now', { project: 'q', ...on('h0') }), slice('full', { project: 'q', ...on('h2') }));
    pool.settle(slice('later', { project: 'q', cpu: 3, startAt: at(2), ...on('h1') }));
    pool.take(command({ action: 'cordon', cordon: { address: 'h3', by: 'admin' } }));

    expect(cpusOffered(pool, { duration: '2h' })).toEqual({ h0: 3, h1: 4 });
    expect(cpusOffered(pool, { duration: '121m' })).toEqual({ h0: 3, h1: 1 });
    expect(cpusOffered(pool, { startAt: at(1.5), resources: { cpu: 2 } })).toEqual({ h0: 4 });
    expect(JSON.stringify(offers(pool, {}))).not.toMatch(/"q"|later/);
    pool.at(5 * MINUTE).take(pool.runner({ heardAt: 0 }));
    expect(cpusOffered(pool, {})).toEqual({});
  });

  test('are chosen by zone, labels, driver and image, in pages, with the figures of their zones', () => {
    const host = (name, more) => ({ name, resources: { cpu: 2 }, ...more });
    const hosts = [host('a', { labels: { model: 'A100' }, availability: 0.5, delay: '1ms' }), host('b')];
    const east = { name: 'east', availability: 0.9, delay: '2ms', bandwidth: '1Gbps', hosts };
    const pool = new Pool(laidOut({ zones: [east], hosts: [host('c', { driver: 'process' })] }), project('p'));
    pool.take(pool.runner({ drivers: ['simulated', 'process'], epoch: 2 }));
    pool.context.images.set('idle', {});
    const named = (terms) => Object.keys(cpusOffered(pool, terms)).join();

    expect([{ zone: 'east' }, { driver: 'process' }, { image: 'idle' }].map(named)).toEqual([
      'east.a,east.b',
      'c',
      'east.a,east.b',
    ]);
    expect(offers(pool, { labels: { model: 'A100' } }).items).toMatchObject([
      { host: 'east.a', availability: 0.45, delayMs: 3, bitsPerSecond: 1e9 },
    ]);
    const { next } = offers(pool, { limit: 2 });
    expect([named({ limit: 2 }), named({ after: Number(next) })]).toEqual(['c,east.a', 'east.b']);
  });

  test('say what quotas leave, and why there are none', () => {
    const pool = new Pool(
      topology(8),
      project('p'),
      project('s', { mode: 'static', quota: { cpu: 3 }, maxLifetime: '2h' }),
    );
    pool.settle(slice('a'), slice('b', { project: 's', cpu: 2, startAt: at(0.5) }));

    expect(['p', 's'].map((name) => offers(pool, { project: name }).allowance)).toEqual([{ cpu: 4 }, { cpu: 1 }]);
    expect(
      [{ resources: { cpu: 2 } }, { duration: '3h' }, { startAt: at(1e5) }].map((terms) =>
        offers(pool, { project: 's', ...terms }),
      ),
    ).toMatchObject(['over-quota', 'too-long', 'too-far-ahead'].map((code) => ({ items: [], reason: { code } })));
  });

  test('of room that best-effort leases have start after their notice', () => {
    const pool = new Pool(topology(2, 2), policy({ notice: '6m' }), project('p'));
    pool.settle(slice('spare', { class: 'best-effort', cpu: 2, ...on('h0') }));

    expect(offers(pool, {}).items.map(({ startsAt }) => startsAt)).toEqual([at(0.1), undefined]);
    expect(cpusOffered(pool, { class: 'best-effort' })).toEqual({ h1: 2 });
  });
});

describe('the calendar', () => {
  test("counts best effort as free, and names the caller's bookings alone", () => {
    const pool = new Pool(topology(4, 4), project('p'));
    pool.settle(slice('now', on('h0')), slice('spare', { class: 'best-effort', cpu: 2, duration: '9h' }));
    pool.settle(
      slice('mine', { cpu: 2, startAt: at(2), ...on('h1') }),
      slice('theirs', { owner: 'bo', startAt: at(2.5), ...on('h0') }),
    );
    const before = JSON.stringify([pool.state.snapshot(), pool.freeCpus()]);

    expect(cpusOver(calendar(pool, {}))).toEqual([
      [0, 7],
      [1, 8],
      [2, 6],
      [2.5, 5],
      [3, 7],
      [3.5, 8],
    ]);
    expect(cpusOver(calendar(pool, { zone: 'h1', from: at(2.2), to: at(4) }))).toEqual([
      [2.2, 2],
      [3, 4],
    ]);
    expect(calendar(pool, {}).bookings).toEqual([
      { project: 'p', slice: 'mine', from: at(2), to: at(3), holds: { cpu: 2 } },
    ]);
    expect(JSON.stringify([pool.state.snapshot(), pool.freeCpus()])).toBe(before);
  });

  test('is bounded, and then never shows more than is free', () => {
    const pool = new Pool(topology(500), project('p'));
    pool.settle(...Array.from({ length: 500 }, (_, i) => slice(`s${i}`, { duration: `${i + 1}m` })));

    const { periods, coarse } = calendar(pool, { to: at(20) });

    expect([coarse, periods.length <= MOST_PERIODS, periods.at(-1).to]).toEqual([true, true, at(20)]);
    expect(periods.map(({ free }) => free.cpu)).toEqual(periods.map(({ from }) => Date.parse(from) / MINUTE));
  });

  test('finds the first fit behind a slice that has room reserved, or says why there is none', () => {
    const pool = new Pool(topology(2), project('p'));
    pool.settle(slice('first'), slice('large', { cpu: 2 }));
    const fit = (cpu, duration) => calendar(pool, { resources: { cpu }, duration }).firstFit;

    expect([fit(1, '1h'), fit(1, '2h')]).toEqual([{ at: at(0) }, { at: at(2) }]);
    expect(fit(3).reason.code).toBe('never-fits');
  });
});

describe('among any leases and bookings', () => {
  const request = fc.record({
    project: fc.constantFrom('p', 'q', 's'),
    cpu: fc.integer({ min: 1, max: 3 }),
    hours: fc.integer({ min: 1, max: 3 }),
    start: fc.nat(4),
  });
  const termsOf = ({ project, hours, start }) => ({
    project,
    duration: `${hours}h`,
    startAt: start ? at(start) : undefined,
  });

  function busyPool(requests) {
    const pool = new Pool(
      topology(3, 4, 2),
      project('p'),
      project('q'),
      project('s', { mode: 'static', quota: { cpu: 3 } }),
    );
    for (const [i, each] of requests.entries()) pool.settle(slice(`s${i}`, { ...termsOf(each), cpu: each.cpu }));
    return pool;
  }
  const isGranted = (pool, options) =>
    pool
      .decide([slice('new', options)])
      .changes.some(({ slice }) => slice?.uid === 'new' && slice.phase === 'Ticketed');

  test('what is offered is granted, and with nobody waiting, nothing else is', () => {
    const property = fc.property(fc.array(request, { maxLength: 8 }), request, (requests, asked) => {
      const [pool, terms] = [busyPool(requests), termsOf(asked)];
      const offered = cpusOffered(pool, { ...terms, resources: { cpu: asked.cpu } });
      for (const { address } of pool.state.tree.hosts) {
        const granted = isGranted(pool, { ...terms, cpu: asked.cpu, ...on(address) });
        if (address in offered || pool.state.queue.size === 0) expect(granted).toBe(address in offered);
      }
    });
    fc.assert(property, { ...SEEDED, numRuns: 80 });
  });

  test('the first fit can be booked, and with nobody waiting, no earlier hour can', () => {
    const property = fc.property(fc.array(request, { maxLength: 8 }), request, (requests, { project, cpu, hours }) => {
      const [pool, terms] = [busyPool(requests), { project, duration: `${hours}h` }];
      const first = Date.parse(calendar(pool, { ...terms, from: at(1), resources: { cpu } }).firstFit.at) / HOUR;
      for (let hour = pool.state.queue.size === 0 ? 1 : first; hour <= first; hour++)
        expect(isGranted(pool, { ...terms, cpu, startAt: at(hour) })).toBe(hour === first);
    });
    fc.assert(property, { ...SEEDED, numRuns: 80 });
  });
});

test('a slice with maxAttempts: 1 fails at the first refusal, and says which host refused', () => {
  const [pool, picky] = [new Pool(topology(1), project('p')), slice('picky')];
  picky.document.spec.maxAttempts = 1;
  pool.take(picky);

  pool.take(pool.report(() => ({ state: 'refused', reason: { code: 'no-room', message: 'it is full' } })));

  expect(pool.status('picky')).toBe('Failed: attempts-exhausted');
  expect(pool.slices.picky.reason.message).toContain('h0 refused its ticket: it is full');
});
