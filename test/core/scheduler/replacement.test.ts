import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../src/model/quantity.ts';
import { deleted, policy, project, slice, updated } from './pool.ts';
import { Sites } from './sites.ts';

const pair = (options) => slice('s', { count: 2, cpu: 2, placement: { spread: 'site' }, ...options });

function running(byName, ...inputs) {
  const pool = new Sites(byName);
  pool.settle(...inputs);
  return pool;
}

test('a lost instance is replaced at its index and lease end, is charged once, and the other stays', () => {
  const pool = running({ a: {}, b: {}, c: {} }, policy({ weights: { cpu: 1 } }), pair());
  const [, survivor] = pool.slices.s.instances;

  pool.lose('a');

  expect([pool.status('s'), pool.seats()]).toEqual(['Running: running', ['0 c.h Running', '1 b.h Running']]);
  expect(pool.slices.s.instances).toContainEqual(survivor);
  expect([pool.slices.s.lease.endsAt, pool.freeCpus()]).toEqual([HOUR, [0, 0, 0]]);
  expect(pool.state.accounts.get('p/ana')).toMatchObject({ rate: 4, instances: 2 });
  expect(pool.mend('a').freeCpus()).toEqual([2, 0, 0]);
});

test('the rules bind the replacement with the instance that remains, and not with the lost one', () => {
  const far = { delay: '50ms' };
  const links = [
    { between: ['a', 'b'], delay: '8ms' },
    { between: ['a', 'c'], delay: '9ms' },
    { between: ['b', 'd'], delay: '9ms' },
  ];
  const pool = new Sites({ a: far, b: far, c: far, d: far });
  const layout = { ...pool.state.layout.spec, links };
  pool.take({ ...updated(slice('lab')), document: { kind: 'Topology', metadata: { name: 'lab' }, spec: layout } });
  pool.settle(pair({ placement: { spread: 'site', maxDelay: '10ms' } }));
  expect(pool.hosts('s')).toEqual(['a.h', 'b.h']);

  expect(pool.lose('a').seats()).toEqual(['0 d.h Running', '1 b.h Running']);
});

test('with no room the slice is degraded and says why, until its site is back and has ended the old instance', () => {
  const pool = running({ a: {}, b: {} }, pair()).lose('a');

  expect([pool.status('s'), pool.seats()]).toEqual(['Running: degraded', ['0 a.h Lost', '1 b.h Running']]);
  expect(pool.slices.s.reason.message).toMatch(/^main\[0\] was lost with a\.h; no replacement fits yet: .*cpu/);

  pool.mend('a');
  expect([pool.status('s'), pool.seats()]).toEqual(['Running: running', ['0 a.h Running', '1 b.h Running']]);
  expect(pool.slices.s.instances.map(({ serial }) => serial)).toEqual([1, 2]);
});

test('an instance that turns out to have finished is not run again', () => {
  const pool = running({ a: {}, b: {} }, pair()).lose('a');
  pool.away.clear();

  pool.settle(pool.from('a', () => ({ state: 'ended', exited: true, exitCode: 0 })));

  expect([pool.status('s'), pool.seats()]).toEqual(['Running: running', ['0 a.h Ended', '1 b.h Running']]);
});

test.for([
  [{}, 'Failed: instance-lost', ['0 a.h Lost']],
  [{ restart: 'on-failure' }, 'Running: running', ['0 b.h Running']],
  [{ active: 1 }, 'Running: running', ['0 b.h Running active 2']],
])('a slice with %j that loses all its instances is %s', ([options, status, seats]) => {
  const pool = running({ a: {}, b: {} }, slice('s', options)).lose('a');

  expect([pool.status('s'), pool.seats()]).toEqual([status, seats]);
});

test('one that never gets its replacement ends with its lease, and frees its room', () => {
  const pool = running({ a: {} }, slice('s', { restart: 'always' })).lose('a');
  expect(pool.status('s')).toBe('Running: degraded');

  pool.wait(HOUR);

  expect([pool.status('s'), pool.freeCpus(), pool.state.queue.size]).toEqual(['Ended: lease-ended', [2], 0]);
});

test.for([
  [0, 'Running: running'],
  [2, 'Running: degraded'],
])("a project at its quota borrows for a replacement, but not another's quota of %i", ([cpu, status]) => {
  const fixed = (name, cpu) => project(name, { mode: 'static', quota: { cpu } });
  const pool = running({ a: {}, b: {}, c: {} }, updated(fixed('p', 4)), fixed('q', cpu), pair());

  expect(pool.lose('a').status('s')).toBe(status);
});

test('where replacements keep being refused, it gives up with the cause, and the other runs on', () => {
  const pool = running({ a: {}, b: {}, c: {} }, pair())
    .cut('a')
    .wait(3 * MINUTE);
  pool.at(10 * MINUTE).take(pool.site('a'));
  const refused = { state: 'refused', reason: { code: 'no-room', message: 'it is full' } };

  for (let i = 0; i < 5; i++) pool.take(pool.from('c', () => refused));
  pool.mend('a');

  expect([pool.status('s'), pool.state.queue.size]).toEqual(['Running: degraded', 0]);
  expect(pool.slices.s.reason.message).toMatch(/lost with a\.h; it has no replacement: .*it is full$/);
});

test('scaling down gives up the lost instance first, and a later replacement keeps its index', () => {
  const pool = running({ a: {}, b: {}, c: {} }, pair({ count: 3 })).lose('b');

  pool.settle(updated(pair()));
  expect([pool.status('s'), pool.seats()]).toEqual(['Running: running', ['0 a.h Running', '2 c.h Running']]);

  expect(pool.mend('b').lose('c').seats()).toEqual(['0 a.h Running', '2 b.h Running']);
});

test('growth that does not fit holds up no replacement, and follows when there is room', () => {
  const pool = running({ a: {}, b: {}, c: {}, d: {} }, pair(), slice('t', { cpu: 2, placement: { within: ['d'] } }));
  pool.settle(updated(pair({ count: 4 })));

  expect(pool.lose('a').seats()).toEqual(['0 c.h Running', '1 b.h Running']);

  pool.mend('a').settle(deleted(slice('t')));
  expect(pool.seats()).toEqual(['0 c.h Running', '1 b.h Running', '2 a.h Running', '3 d.h Running']);
});
