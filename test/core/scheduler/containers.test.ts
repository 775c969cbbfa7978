import { expect, test } from 'vitest';
import { Pool, policy, project, slice, topology, updated } from './pool.ts';

const containers = {
  registries: ['quay.io/lab'],
  users: { ana: { uid: 1001, groups: [50] } },
  mounts: {
    home: { path: '/srv/home', at: '/home/me', per: 'user' },
    data: { path: '/srv/data/', at: '/data', per: 'project' },
    scans: { path: '/srv/scans', at: '/scans', projects: ['medicine'] },
  },
};
const container = { image: 'quay.io/lab/train' };

/** One process host, and one container host. */
function lab() {
  const hosts = topology();
  hosts.document.spec = {
    zones: ['process', 'container'].map((driver) => ({
      name: driver,
      driver,
      hosts: [{ name: 'h', resources: { cpu: 2 } }],
    })),
  };
  const pool = new Pool(hosts, policy({ containers }), project('p'));
  const runner = pool.runner.bind(pool);
  pool.runner = (fields) => runner({ drivers: ['process', 'container'], epoch: 2, ...fields });
  pool.take(pool.runner());
  pool.context.images.set('both', { process: { command: ['x'] }, container: { image: 'ubuntu' } });
  return pool;
}

const launchOf = (pool, name) => pool.slices[name].lease.launches.main.container;

test("a member's container, or an image with mounts, goes only where containers run", () => {
  const pool = lab();
  pool.settle(slice('own', { container }), slice('mounted', { image: 'both', mounts: ['home'] }));
  pool.settle(slice('more', { container }), slice('plain', { image: 'both' }));
  expect(['own', 'mounted', 'plain'].flatMap((name) => pool.hosts(name))).toEqual([
    'container.h',
    'container.h',
    'process.h',
  ]);
  expect(pool.slices.more.phase).toBe('Queued');
});

test("a launch has its owner's uid and folders, and one who is not mapped is nobody", () => {
  const pool = lab();
  const group = { container, mounts: ['home', 'data'] };
  pool.settle(slice('a', group), slice('b', { ...group, owner: 'operator:../ana' }));
  expect(launchOf(pool, 'a')).toMatchObject({
    image: 'quay.io/lab/train:latest',
    user: { uid: 1001, gid: 1001, groups: [50] },
    mounts: [
      { path: '/srv/home/ana', readOnly: false },
      { path: '/srv/data/p', readOnly: false },
    ],
  });
  expect(launchOf(pool, 'b').user.uid).toBe(65534);
  expect(launchOf(pool, 'b').mounts[0].path).toBe('/srv/home/operator%3A..%2Fana');
});

test("a slice that changes hands leaves its first owner's home, uid and keys behind", () => {
  const pool = lab();
  const first = slice('a', { container, mounts: ['home'] });
  first.document.spec.sshKeys = [`ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${'A'.repeat(43)}`];
  pool.settle(first);
  expect(pool.slices.a.lease.launches.main.sshKeys).toHaveLength(1);
  pool.settle(updated(slice('a', { container, mounts: ['home'], owner: 'bo' })));
  expect(launchOf(pool, 'a')).toMatchObject({ user: { uid: 65534 }, mounts: [{ path: '/srv/home/bo' }] });
  expect([pool.slices.a.owner, pool.slices.a.lease.launches.main.sshKeys]).toEqual(['bo', undefined]);
});

test.each([
  [{ container: { image: 'ubuntu' } }, /docker.io\/library\/ubuntu is not from a registry/],
  [{ container, mounts: ['scans'] }, /not open to project p/],
  [{ container, mounts: ['constructor'] }, /unknown mount/],
])('%j is refused, in a new slice and in a running one', (group, message) => {
  const pool = lab();
  pool.settle(slice('new', group), slice('old', { container }));
  const refusal = { code: 'not-allowed', message: expect.stringMatching(message) };
  expect(pool.slices.new).toMatchObject({ phase: 'Rejected', reason: refusal });
  expect(pool.settle(updated(slice('old', group)))).toMatchObject({ refusal });
  expect(launchOf(pool, 'old')).toMatchObject({ image: 'quay.io/lab/train:latest', mounts: [] });
});

test('a new image restarts a running group, and a new count does not', () => {
  const pool = lab();
  pool.settle(slice('a', { container }));
  const before = launchOf(pool, 'a');
  pool.settle(updated(policy({ containers: { ...containers, processes: 99 } })));
  pool.settle(updated(slice('a', { container, count: 2 })));
  expect(launchOf(pool, 'a')).toEqual(before);
  pool.settle({ ...updated(slice('a', { container: { image: 'quay.io/lab/train:2' }, count: 2 })), generation: 3 });
  expect(launchOf(pool, 'a')).toMatchObject({ image: 'quay.io/lab/train:2', processes: 99 });
});

test('a queued slice does not start once its registry is no longer allowed', () => {
  const pool = lab();
  pool.settle(slice('first', { container, cpu: 2 }), slice('second', { container }));
  pool.settle(updated(policy({})));
  pool.runUntil(2 * 3_600_000);
  expect(pool.slices.second.reason.code).toBe('not-allowed');
  expect(pool.slices.second.lease).toBeUndefined();
});
