import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { PoolState } from '../../../src/core/pool/state.ts';
import { FILES_ALONE, References } from '../../../src/core/references.ts';
import { deleted, Pool, policy, project, redeem, slice, slices, topology } from './pool.ts';

const ratio = (cpu) => policy({ overcommit: { cpu } });
const poolOf = (cpu, ...hosts) => new Pool(topology(...hosts), ratio(cpu), project('p'));

describe('overcommit', () => {
  it('multiplies a host, the dynamic part and what tickets say of the host', () => {
    const pool = poolOf(4, 2);
    pool.settle(project('owner', { mode: 'static', quota: { cpu: 3 } }), ...slices('s', 8));
    expect(pool.running()).toHaveLength(5);
    expect(pool.slices.s0.instances[0].hostCapacity).toEqual({ cpu: 8000 });
  });

  it('allows no instance larger than the physical host', () => {
    const pool = poolOf(4, 2, 3);
    pool.settle(slice('wide', { cpu: 4 }), slice('fits', { cpu: 3, count: 4 }));
    expect([pool.status('wide'), pool.hosts('fits')]).toEqual(['Rejected: never-fits', ['h1', 'h1', 'h1', 'h1']]);
  });

  it('ends no lease when it is lowered, and grants nothing on the host until that is back under', () => {
    const pool = poolOf(2, 2);
    const first = slices('s', 4);
    pool.settle(...first);
    pool.settle(ratio(1), slice('next'));
    pool.settle(deleted(first[0]), deleted(first[1]));
    expect(pool.running()).toEqual(['s2', 's3']);
    pool.settle(deleted(first[2]));
    expect(pool.running()).toEqual(['next', 's3']);
  });

  it('lets the topology change around a host that is over, and not shrink that host', () => {
    const pool = poolOf(2, 2);
    pool.settle(...slices('s', 2, { cpu: 2 }));
    pool.settle(ratio(1));
    expect(pool.take(topology(2, 4)).refusal).toBeUndefined();
    expect(pool.take(topology(1, 4)).refusal.code).toBe('lease-in-the-way');
    pool.settle(ratio(8));
    expect(pool.take(topology(1, 4)).refusal.message).toMatch(/would have 1 cpu, and one instance has 2 cpu/);
  });

  it('that was raised while a ticket waited for its bearer is in the ticket that the runner gets', () => {
    const pool = poolOf(1, 2);
    pool.settle(slice('held', { launch: 'manual' }));
    pool.settle(ratio(2), ...slices('s', 3));
    pool.take(redeem('held'));
    expect(pool.slices.held.instances[0].hostCapacity).toEqual({ cpu: 4000 });
  });

  it('fills the pool to its highest ratio so far, and replays to the same room', () => {
    const ratios = fc.array(fc.constantFrom(0.5, 1, 1.5, 2, 4), { minLength: 1, maxLength: 5 });
    const holds = (steps) => {
      const pool = poolOf(0.5, 2, 4);
      pool.settle(...slices('s', 25));
      for (const step of steps) pool.settle(ratio(step));
      expect(pool.running()).toHaveLength(6 * Math.max(...steps));
      const replayed = new PoolState();
      for (const change of pool.state.snapshot().reverse()) replayed.apply(change);
      expect(replayed.tree.hosts.map((host) => replayed.layout.free.free(host, 'cpu') / 1000)).toEqual(pool.freeCpus());
    };
    fc.assert(fc.property(ratios, holds), { seed: 5, numRuns: 25 });
  });

  it.each([
    [{ cpu: 4, memory: 1.5 }, []],
    [{ cpu: 2 }, ['quotas would set aside 6 cpu; the pool has 4 cpu']],
    [{ cpu: 4, gpus: 2 }, [expect.stringMatching(/^no host has any "gpus"/)]],
  ])('of %j is checked against quotas and hosts', (overcommit, messages) => {
    const inputs = [topology(2), policy({ overcommit }), project('p', { mode: 'static', quota: { cpu: 6 } })];
    const documents = inputs.map(({ document }) => document);
    expect(new References(documents, FILES_ALONE).problems().map(({ message }) => message)).toEqual(messages);
  });
});
