import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { judge } from '../../../src/core/placement/judge.ts';
import { PoolState } from '../../../src/core/pool/state.ts';
import { strandedIn } from '../../../src/core/scheduler/leases/open-ended.ts';
import { HOUR, MINUTE } from '../../../src/model/quantity.ts';
import { Pool, project, slice, topology } from './pool.ts';

const openstack = { image: 'linux' };
const server = (name, more) => slice(name, { openstack, ...more });
const taking = (host, cpus, project) => ({ host, project, amounts: { cpu: cpus * 1000 } });

/** Racks r0, r1 and so on, each with hosts h0 and h1 of two cpus. */
class Cloud extends Pool {
  constructor({ racks = 2, steer, h1 } = {}, ...inputs) {
    const declared = topology();
    const hosts = [
      { name: 'h0', labels: { ssd: 'yes' } },
      { name: 'h1', ...h1 },
    ].map((host) => ({
      resources: { cpu: 2 },
      ...host,
    }));
    const zones = Array.from({ length: racks }, (_, i) => ({ name: `r${i}`, delay: `${i + 1}ms`, hosts }));
    declared.document.spec = { levels: ['rack'], driver: 'openstack', openstack: { steer }, zones };
    super(declared, project('p', { openstack: { project: 'physics' } }), ...inputs);
  }

  runner(fields) {
    return super.runner({ drivers: ['openstack'], foreign: this.foreign, ...fields });
  }

  hears(...foreign) {
    this.foreign = foreign;
    return this.settle(this.runner());
  }

  zones(name) {
    return this.slices[name].instances.map((instance) => instance.openstack.zone);
  }
}

describe('what a flavor names', () => {
  const ZONE = { steer: 'zone' };
  const between = { groups: { a: { openstack }, b: { openstack } } };
  const apart = slice('job', between);
  apart.document.spec.placement = { between: [{ groups: ['a', 'b'], apart: 'host' }] };
  test.each([
    ['its host, by default', {}, server('job'), ['r0.h0']],
    ['its zone, where the operator prefers', ZONE, server('job'), ['r0']],
    ['a rack each, for a pair', ZONE, server('job', { count: 2, placement: { spread: 'rack' } }), ['r0', 'r1']],
    [
      'hosts, where those must differ',
      ZONE,
      server('job', { count: 2, placement: { spread: 'host' } }),
      ['r0.h0', 'r0.h1'],
    ],
    [
      'its host, where another lacks its labels',
      ZONE,
      server('job', { placement: { labels: { ssd: 'yes' } } }),
      ['r0.h0'],
    ],
    ['its host, where another costs more', { ...ZONE, h1: { speed: 2 } }, server('job'), ['r0.h0']],
    ['its host, where another has no Nova', { ...ZONE, h1: { driver: 'process' } }, server('job'), ['r0.h0']],
    ['its host, for a booking', ZONE, server('job', { startAt: '1970-01-01T05:00:00Z' }), ['r0.h0']],
    ['hosts, under a rule between groups', ZONE, apart, ['r0.h0', 'r0.h1']],
  ])('%s', (_, shape, input, zones) => {
    const pool = new Cloud(shape, input);
    expect(pool.zones('job')).toEqual(zones);
    expect(pool.slices.job.instances[0].openstack.keystone).toEqual({ project: 'physics' });
  });

  test('whichever hosts Nova picks in those zones, the rules hold', () => {
    const rules = fc.record(
      {
        spread: fc.constantFrom('rack', 'host'),
        maxDelay: fc.constantFrom('0ms', '3ms', '9ms'),
        together: fc.constant('rack'),
      },
      { requiredKeys: [] },
    );
    const property = fc.property(
      rules,
      fc.integer({ min: 1, max: 3 }),
      fc.infiniteStream(fc.nat()),
      (placement, count, picks) => {
        const { state, slices } = new Cloud({ racks: 3, steer: 'zone' }, server('job', { count, placement }));
        fc.pre(slices.job?.phase === 'Ticketed');
        const picked = slices.job.instances.map(({ openstack: { zone } }) => {
          const hosts = state.tree.hostsIn(state.tree.zone(zone));
          return hosts[picks.next().value % hosts.length];
        });
        expect(judge(slices.job.spec, new Map([['main', picked]]), state.tree).filter(({ met }) => !met)).toEqual([]);
      },
    );
    fc.assert(property, { seed: 11, numRuns: 40 });
  });
});

describe('the ledger', () => {
  const runsOn = (pool, host) => pool.take(pool.report(() => ({ state: 'running', startedAt: 0, host })));

  test('follows a server to the host that Nova chose, and to no host that it does not know', () => {
    const pool = new Cloud({ steer: 'zone' }, server('job'));
    runsOn(pool, 'r0.h1');
    runsOn(pool, 'r9.h9');
    expect([pool.hosts('job'), pool.freeCpus()]).toEqual([['r0.h1'], [2, 1, 2, 2]]);
  });

  test('takes "No valid host" for the word of the whole zone', () => {
    const pool = new Cloud({ steer: 'zone' }, server('job'));
    pool.take(pool.report(() => ({ state: 'ended', reason: { code: 'no-capacity', message: 'No valid host' } })));
    expect(pool.zones('job')).toEqual(['r1']);
  });

  test("keeps a server's room past its lease's end, until its runner is back", () => {
    const pool = new Cloud({ racks: 1 });
    pool.settle(server('job', { count: 2, cpu: 2 }));
    for (const now of [10 * MINUTE, 30 * MINUTE, 48 * HOUR]) pool.at(now).take(pool.runner({ heardAt: 0 }));
    expect([pool.freeCpus(), strandedIn(pool.state)]).toEqual([[0, 0], [{ runner: 'r', slices: ['p/job'] }]]);
    pool.take(pool.report(() => ({ state: 'ended' })));
    expect(pool.freeCpus()).toEqual([2, 2]);
  });

  test.each([{ cpu: 0.01 }, { cpu: 1.5 }, { memory: '1Mi' }])(
    'rejects a server of %j, which Nova would round up',
    (resources) => {
      const job = slice('job', { groups: { main: { openstack, resources } } });
      expect(new Cloud().take(job).refusal.message).toContain('whole number of cpus');
    },
  );

  test('rejects a server of a project that has no Keystone project', () => {
    const pool = new Cloud({}, project('q'));
    expect(pool.take(server('job', { project: 'q' })).refusal.message).toContain('names no Keystone project');
  });
});

describe('servers that Fairslice did not start', () => {
  test('take room as they come, and give it back as they go', () => {
    const pool = new Cloud({ racks: 1 });
    pool.hears(taking('r0.h0', 2), taking('r0.h1', 1));
    pool.settle(server('job', { cpu: 2 }));
    expect(pool.slices.job.phase).toBe('Queued');
    pool.hears(taking('r0.h0', 2));
    expect(pool.hosts('job')).toEqual(['r0.h1']);
  });

  test('take no more than their host has, and nothing of a host that is not there', () => {
    const pool = new Cloud({ racks: 1 });
    pool.hears(taking('r0.h0', 30), taking('r0.h0', 1, 'p'), taking('r7.h0', 2));
    pool.settle(server('job', { cpu: 2 }));
    expect([pool.running(), pool.freeCpus()]).toEqual([['job'], [0, 0]]);
  });

  test.each([
    ["draw on their project's quota", 'own', ['job']],
    ['or else on what the quotas leave', undefined, []],
  ])('%s', (_, owner, running) => {
    const pool = new Cloud({ racks: 1 }, project('own', { mode: 'fcfs', quota: { cpu: 2 } }));
    pool.hears(taking('r0.h0', 2, owner));
    pool.settle(server('job', { cpu: 2 }));
    expect(pool.running()).toEqual(running);
  });

  test('count the same after a replay from a checkpoint, and no longer once their runner is gone', () => {
    const pool = new Cloud({ racks: 1 });
    pool.hears(taking('r0.h1', 1));
    const replayed = new Pool();
    replayed.state = new PoolState();
    for (const change of pool.state.snapshot()) replayed.state.apply(change);
    expect([replayed.freeCpus(), replayed.state.heldInAll]).toEqual([[2, 1], { cpu: 1000 }]);
    pool.take(pool.runner({ retired: true }));
    expect([pool.freeCpus(), pool.state.heldInAll]).toEqual([[2, 2], { cpu: 0 }]);
  });
});
