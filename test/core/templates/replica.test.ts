import fc from 'fast-check';
import { expect, test } from 'vitest';
import { factsOf } from '../../../src/core/templates/built-ins.ts';
import { renderingOf } from '../../../src/core/templates/catalog.ts';
import { Replica } from '../../../src/core/templates/replica.ts';
import { Expanded } from './expanded.ts';
import { tree } from './pool.ts';

const HOSTS = ['a.h1', 'b.h1'];
const backends = { LIVE: { slice: 'physics/web', group: 'main', port: '80' } };

const template = (id, spec) => ({
  type: 'template',
  id,
  value: spec && { id, project: id.includes('/') ? 'physics' : undefined, spec },
});
const slice = (hosts) => ({
  type: 'slice',
  id: 'physics/web',
  value: hosts.map((host) => ({ group: 'main', host, ready: true, active: true, address: tree.host(host).ip })),
});

function replicaWith(items) {
  const replica = new Replica();
  const hosts = { type: 'hosts', id: '', value: HOSTS.map((address) => factsOf(tree.host(address))) };
  replica.take({ version: 1, whole: true, items: [hosts, ...items] });
  replica.fill('all', { id: 'all', base: '1', sharedWith: 'all', variables: { V: '10.0.0.1', P: '80' } });
  return replica;
}

test("a slice's change expands again the template that follows it, and only those that may have its VIP", () => {
  const balancer = (id, vip, more) => template(id, { loadBalancer: { vips: { [vip]: '' } }, ...more });
  const replica = replicaWith([
    balancer('follower', '10.0.0.1:80', { backends, zone: 'a' }),
    balancer('rival', '^V:80'),
    balancer('other-port', '^V:81'),
    balancer('other-vip', '10.0.0.2:82'),
  ]);
  replica.changedHosts();
  replica.take({ version: 2, items: [slice(['b.h1'])] });
  expect(replica.changedHosts()).toMatchObject([{ address: 'a.h1', only: new Set(['follower', 'rival']) }]);
});

test('expanding only what is said to have changed gives what expanding everything would', () => {
  const oneOf = fc.constantFrom;
  const vip = oneOf(
    '10.0.0.1',
    '10.0.0.1:80',
    '10.0.0.1:81',
    '10.0.0.1:^P',
    '^V',
    '^V:80',
    '[fd00::1]:80',
    '[FD00:0::1]:80',
  );
  const output = fc.oneof(
    fc.tuple(fc.array(vip, { minLength: 1, maxLength: 2 }), oneOf('', '^LIVE')).map(([keys, list]) => ({
      loadBalancer: { vips: Object.fromEntries(keys.map((key) => [key, list])), switches: ['sw'] },
    })),
    oneOf('etc', 'etc/x', 'projects/physics/etc').map((path) => ({ file: { path, content: '^LIVE' } })),
  );
  const spec = fc
    .tuple(output, oneOf(undefined, 'a'), oneOf(undefined, 'physics/web'))
    .map(([made, zone, followed]) => ({ ...made, zone, slice: followed, backends }));
  const rights = oneOf(undefined, { switches: ['sw'], vips: [{ range: '10.0.0.0/24' }] });
  const change = fc.oneof(
    {
      weight: 4,
      arbitrary: fc
        .tuple(oneOf('w', 'x', 'y', 'physics/x', 'physics/y'), fc.option(spec, { nil: undefined }))
        .map((each) => template(...each)),
    },
    fc.subarray(HOSTS).map(slice),
    rights.map((value) => ({ type: 'project', id: 'physics', value })),
  );
  const steps = fc.array(fc.array(change, { minLength: 1, maxLength: 2 }), { minLength: 10, maxLength: 20 });
  const property = fc.property(steps, (batches) => {
    const [replica, expanded] = [
      replicaWith([{ type: 'variables', id: 'all', value: { zone: '', base: '1' } }]),
      new Expanded(),
    ];
    expanded.follow(replica);
    for (const items of batches) {
      replica.take({ version: 2, items });
      expanded.follow(replica);
      for (const host of replica.hosts)
        expect(expanded.rendering(host.address)).toEqual(renderingOf(replica.catalog.expand(host)));
    }
  });
  fc.assert(property, { seed: 10, numRuns: 60 });
});
