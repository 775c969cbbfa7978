import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ec2SeatOn } from '../../../src/core/zones/instance-types.ts';
import { imageSpec } from '../../../src/model/kinds/image.ts';
import { topologySpec } from '../../../src/model/kinds/topology.ts';
import { parseWith } from '../../../src/model/problems.ts';
import { parseAmounts } from '../../../src/model/quantity.ts';
import { Pool, project, slice, topology } from './pool.ts';

const instanceTypes = {
  'g5.xlarge': { cpu: 4, memory: '16Gi', gpu: 1 },
  'm5.2xlarge': { cpu: 8, memory: '32Gi' },
  't3.small': { cpu: 2, memory: '2Gi' },
};
const resources = { cpu: 16, memory: '64Gi', gpu: 2, disk: '1Ti' };

function poolOf(...hosts) {
  const input = topology();
  input.document.spec = { driver: 'ec2', ec2: { instanceTypes, securityGroups: ['sg-01234567'] }, hosts };
  const pool = new Pool(input, project('p'));
  pool.context.images = new Map([['vm', { parameters: { KEY: '' }, ec2: { ami: 'ami-01234567' } }]]);
  pool.take(pool.runner({ drivers: ['ec2'], epoch: 2 }));
  return pool;
}

test.each([
  [{ cpu: 1, disk: '500Gi' }, 't3.small'],
  [{ cpu: 3 }, 'm5.2xlarge'],
  [{ gpu: 1 }, 'g5.xlarge'],
])('%j gets %s, and a gpu only if it asks', (asked, instanceType) => {
  const pool = poolOf({ name: 'eu-west-1a', resources });
  pool.settle(slice('job', { image: 'vm', resources: asked }));
  expect(pool.slices.job.instances[0].ec2).toEqual({
    ...{ instanceType, availabilityZone: 'eu-west-1a', securityGroups: ['sg-01234567'], maxInstances: 16 },
  });
});

test('a host overrides its zone field by field, and its subnet stands for its availability zone', () => {
  const pool = poolOf({ name: 'a', resources, ec2: { subnet: 'subnet-01234567', maxInstances: 3 } });
  pool.settle(slice('job', { image: 'vm' }));
  expect(pool.slices.job.instances[0].ec2).toEqual({
    ...{ instanceType: 't3.small', subnet: 'subnet-01234567', securityGroups: ['sg-01234567'], maxInstances: 3 },
  });
});

test.each([
  ['is wider than any type', { cpu: 9 }],
  ['has secrets', { secrets: { KEY: 'key' } }],
  ['has roles', { active: 1 }],
])('a group that %s is rejected, though the budget has room', (_, group) => {
  const pool = poolOf({ name: 'eu-west-1a', resources });
  pool.settle(slice('job', { image: 'vm', ...group }));
  expect(pool.status('job')).toBe('Rejected: never-fits');
});

test('the type holds the request, and none that is smaller all round does', () => {
  const size = fc.record({
    cpu: fc.integer({ min: 1, max: 8 }),
    gpu: fc.nat(2),
    memory: fc.constantFrom('1Gi', '8Gi'),
  });
  const fits = (small, large) =>
    Object.entries(parseAmounts(small)).every(([name, n]) => n <= parseAmounts(large)[name]);
  fc.assert(
    fc.property(fc.array(size, { maxLength: 8 }), size, (sizes, asked) => {
      const types = Object.fromEntries(sizes.map((each, i) => [`t.${i}`, each]));
      const { instanceType } = ec2SeatOn({ capacity: {}, ec2: { instanceTypes: types } }, parseAmounts(asked));
      const holding = sizes.filter((each) => fits(asked, each));
      const chosen = types[instanceType];
      if (holding.length === 0) return chosen === undefined;
      return holding.includes(chosen) && holding.every((each) => !fits(each, chosen) || fits(chosen, each));
    }),
    { seed: 8 },
  );
});

test.each([
  [topologySpec, { instanceTypes: { 't3.small': { cpu: 2 } } }, /must give cpu and memory/],
  [topologySpec, { instanceTypes: { small: { cpu: 2, memory: '1Gi' } } }, /not an instance type/],
  [topologySpec, { availabilityZone: 'eu-west-1' }, /not an availability zone/],
  [topologySpec, { availabilityZone: 'eu-west-10' }, /not an availability zone/],
  [topologySpec, { securityGroups: ['default'] }, /not the id of a security group/],
  [imageSpec, { ami: 'ubuntu' }, /not the id of an AMI/],
  [imageSpec, { ami: 'ami-01234567', userData: 'IyEvYmluL3No' }, /must begin with #!/],
])('a mistake is named: %#', (schema, ec2, message) => {
  expect(parseWith(schema, { ec2 }).problems[0].message).toMatch(message);
});

test.each(['eu-west-1a', 'us-gov-west-1b', 'us-west-2-lax-1a', 'us-east-1-wl1-bos-wlz-1'])('%s is a zone', (zone) => {
  expect(parseWith(topologySpec, { ec2: { availabilityZone: zone } }).problems).toBeUndefined();
});
