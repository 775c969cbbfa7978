import { describe, expect, test } from 'vitest';
import { PoolState } from '../../../src/core/pool/state.ts';
import { listHosts, occupancyOf } from '../../../src/core/scheduler/sites/hosts.ts';
import { HOSTS_PER_PAGE } from '../../../src/model/hosts.ts';
import { formatInstant, HOUR, SECOND } from '../../../src/model/quantity.ts';
import { deleted, Pool, project, renew, slice, topology, updated } from './pool.ts';
import { cordon, drain, Sites, sites, uncordon } from './sites.ts';

const TWO = { a: {}, b: {} };
const states = (pool) => listHosts(pool.state, 0, {}).items.map(({ state }) => state);

function running(options, byName = TWO) {
  const pool = new Sites(byName);
  pool.settle(slice('s', options));
  return pool;
}

describe('a cordon', () => {
  test.for(['a', 'a.h'])('on %s keeps its leases, and takes no more', (address) => {
    const pool = running();

    pool.settle(cordon(address));
    pool.settle(slice('t'));

    expect([pool.running(), pool.hosts('s'), pool.hosts('t')]).toEqual([['s', 't'], ['a.h'], ['b.h']]);
  });

  test.for([
    ['is free', { placement: { within: ['a'] } }, 1],
    ['is full', { placement: { within: ['a'] } }, 2],
    ['is one of several that it needs', { count: 2, placement: { spread: 'site' } }, 1],
  ])('holds up, and says so, a slice whose only place %s', ([, options, cpu]) => {
    const pool = running({ cpu });
    pool.take(cordon('a', 'new fans'));

    pool.settle(slice('t', options));
    expect([pool.status('t'), pool.slices.t.reason.message]).toEqual([
      'Queued: cordoned',
      expect.stringContaining('a (new fans)'),
    ]);

    pool.settle(deleted(slice('s')), uncordon('a'));
    expect(pool.status('t')).toBe('Running: running');
  });

  test('outlasts a new Topology and a checkpoint, covers hosts added to its zone, and goes with its host', () => {
    const pool = new Sites(TWO, cordon('a'), cordon('b.h'));
    const hosts = ['h', 'new'].map((name) => ({ name, resources: { cpu: 1 } }));

    pool.take(updated(sites({ a: { hosts }, b: { hosts } })));
    const state = new PoolState();
    for (const change of JSON.parse(JSON.stringify(pool.state.snapshot()))) state.apply(change);
    expect(states({ state })).toEqual(['cordoned', 'cordoned', 'cordoned', 'open']);

    pool.take(updated(sites({ a: {} })));
    pool.take(updated(sites(TWO)));
    expect(states(pool)).toEqual(['cordoned', 'open']);
  });

  test("on a zone is not lifted by naming one host, and lifting it leaves a host's own", () => {
    const pool = new Sites(TWO, cordon('a'), cordon('b'), cordon('b.h'));

    expect(pool.take(uncordon('a.h')).refusal.code).toBe('zone-cordoned');
    pool.take(uncordon('a'), uncordon('b'));

    expect(states(pool)).toEqual(['open', 'cordoned']);
    expect(pool.take(cordon('c')).refusal.code).toBe('not-found');
  });

  test('comes out of the dynamic part, and not out of quotas', () => {
    const pool = new Pool(topology(2, 2, 2), project('p'), project('q', { mode: 'static', quota: { cpu: 2 } }));
    pool.settle(slice('first', { cpu: 2 }));
    pool.take(cordon('h0'));
    pool.settle(slice('second', { cpu: 2 }));
    expect(pool.running()).toEqual(['first', 'second']);

    pool.settle(deleted(slice('first')));
    pool.settle(slice('third', { cpu: 2 }));
    expect(pool.status('third')).toBe('Queued: cordoned');

    pool.settle(slice('owed', { project: 'q', cpu: 2 }));
    expect(pool.running()).toEqual(['owed', 'second']);
  });
});

describe('a drain', () => {
  test('starts the new instance before it stops the old', () => {
    const pool = running({ restart: 'always' });

    pool.take(drain('a'));
    expect([pool.status('s'), pool.seats()]).toEqual(['Running: moving', ['0 a.h Running', '0 b.h Ticketed']]);
    expect(states(pool)).toEqual(['draining', 'open']);

    pool.settle();
    expect([pool.status('s'), pool.seats(), states(pool)]).toEqual([
      'Running: running',
      ['0 b.h Running'],
      ['drained', 'open'],
    ]);
    expect(pool.take(updated(sites({ b: {} }))).refusal).toBeUndefined();
  });

  test.for([
    ['never', 'restartable', 'a.h'],
    ['never', 'all', 'b.h'],
    ['always', 'none', 'a.h'],
  ])('with restart: %s, moving %s leaves the instance on %s', ([restart, move, host]) => {
    const pool = running({ restart });

    pool.settle(drain('a', move));

    expect([pool.status('s'), pool.hosts('s')]).toEqual(['Running: running', [host]]);
  });

  test('kills nothing that has nowhere to go, says when it will end, and is called off by uncordon', () => {
    const pool = running({ restart: 'always', placement: { within: ['a'] } });

    pool.settle(drain('a'));
    expect([pool.status('s'), pool.seats()]).toEqual(['Running: moving', ['0 a.h Running']]);
    expect(occupancyOf(pool.state, 0, 'a')).toMatchObject({
      emptyBy: formatInstant(HOUR + 10 * SECOND),
      holders: [{ slice: 's', fate: 'moving', note: expect.stringContaining('no replacement fits') }],
    });

    pool.settle(uncordon('a'));
    expect([pool.status('s'), pool.slices.s.nextSerial]).toEqual(['Running: running', 1]);
  });

  test('moves a group that must stay together as a whole', () => {
    const pool = running({ count: 2, restart: 'always', placement: { together: 'site' } });

    pool.settle(drain('a'));

    expect(pool.seats()).toEqual(['0 b.h Running', '1 b.h Running']);
  });

  test('whose new instances are refused leaves the old one running, and tries again when repeated', () => {
    const pool = running({ restart: 'always' });
    pool.take(drain('a'));

    for (let i = 0; i < 5; i++) pool.take(pool.from('b', () => ({ state: 'refused' })));
    expect([pool.seats(), pool.state.queue.size]).toEqual([['0 a.h Running', '0 b.h Failed'], 0]);

    pool.settle(drain('a'));
    expect(pool.seats()).toEqual(['0 b.h Running']);
  });

  test('moves the tickets that wait for a bearer at once', () => {
    const pool = running({ launch: 'manual' });

    pool.take(drain('a', 'all'));

    expect([pool.status('s'), pool.hosts('s')]).toEqual(['Ticketed: awaiting-bearer', ['b.h']]);
  });
});

test('hosts come in pages, with their use', () => {
  const pool = new Pool(topology(...Array(HOSTS_PER_PAGE + 1).fill(2)), project('p'));
  pool.settle(slice('s', { cpu: 0.5, count: 3, placement: { within: ['h0'] } }));

  const first = listHosts(pool.state, 0, {});
  const second = listHosts(pool.state, 0, { after: Number(first.next) });

  expect(first.items[0]).toMatchObject({ runner: 'r', resources: { cpu: 2 }, used: { cpu: 1.5 }, leases: 3 });
  expect([first.items.length, second]).toMatchObject([HOSTS_PER_PAGE, { items: [{ address: `h${HOSTS_PER_PAGE}` }] }]);
  expect(second.next).toBeUndefined();
});

test.for([
  ['is refused on a draining host', [drain('a')], {}, 'draining'],
  ['is refused there under a plain cordon too', [drain('a'), cordon('a.h')], {}, 'draining'],
  ['is granted on a cordoned host', [cordon('a')], {}, undefined],
  ['is granted while the instance waits to move', [drain('a')], { restart: 'always' }, undefined],
])('a renewal %s', ([, commands, options, code]) => {
  const pool = running(options, { a: {} });
  pool.settle(...commands);

  expect(pool.take(renew('s', 2 * HOUR)).refusal?.code).toBe(code);
  expect(pool.slices.s.lease.endsAt).toBe(code ? HOUR : 2 * HOUR);
});

test('an instance that cannot move is told the rule that binds, and not that it fits the host that it is leaving', () => {
  const placement = { spread: 'site', maxDelay: '10ms' };
  const pool = running({ count: 2, restart: 'always', placement }, { a: {}, b: {}, c: { delay: '20ms' } });

  pool.settle(drain('a'));

  expect(pool.slices.s.reason.message).toContain('there is no way to meet maxDelay 10ms; the least delay is 20ms');
});

test('one that may use no other host is told of the cordon', () => {
  const pool = running({ restart: 'always', placement: { within: ['a'] } });

  pool.settle(drain('a'));

  expect(pool.slices.s.reason.message).toContain('it fits only with cordoned hosts');
});
