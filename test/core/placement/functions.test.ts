import { describe, expect, test } from 'vitest';
import { readSizes } from '../../../bench/alibaba.ts';
import { gpusAllocated } from '../../../bench/gpus.ts';
import { outsideData } from '../../support/outside.ts';
import { groundOf, group, hostsOf, placed, regular } from './pools.ts';

const host = (name, resources) => ({ name, resources });
const hostsFor = (topology, g, name) =>
  placed({ groups: { g }, placement: { function: name } }, groundOf(topology)).g.hosts;

describe('devices are kept for those who need them', () => {
  const mixed = {
    hosts: [host('gpu', { cpu: 8, gpu: 2 }), host('fpga', { cpu: 8, gpu: 2, fpga: 1 }), host('plain', { cpu: 2 })],
  };

  test.for([
    [undefined, ['plain', 'plain', 'gpu']],
    ['spread', ['plain', 'plain', 'gpu']],
    ['first-fit', ['gpu', 'gpu', 'gpu']],
  ])('by %s, instances without one go to %j', ([name, hosts]) => {
    expect(hostsFor(mixed, group(3, 1), name)).toEqual(hosts);
  });

  test('an instance with one kind of device leaves the hosts that have another kind too', () => {
    expect(hostsFor({ hosts: mixed.hosts.toReversed() }, { resources: { cpu: 1, gpu: 1 } })).toEqual(['gpu']);
  });

  test('an instance goes where it leaves the other GPUs their cpus', () => {
    const hosts = [host('lean', { cpu: 16, gpu: 4 }), host('rich', { cpu: 64, gpu: 4 })];

    expect(hostsFor({ hosts }, { resources: { cpu: 16, gpu: 1 } })).toEqual(['rich']);
  });

  test('a group that must be together takes a rack without them', () => {
    const topology = regular([1, 2, 2], (address) => (address.includes('r0') ? { resources: { cpu: 4, gpu: 1 } } : {}));

    expect(hostsFor(topology, group(2, 4, { together: 'rack' }))).toEqual(['s0.r1.h0', 's0.r1.h1']);
  });

  test("nearly all of Alibaba's GPUs are given out to its pods", { timeout: 60_000 }, (context) => {
    const [hosts, pods] = ['node_list_all_node', 'pod_list_default'].map((name) => [
      ...readSizes(outsideData(`inventory/openb_${name}.csv`, context)).values(),
    ]);

    expect(gpusAllocated(hosts, pods)).toBeGreaterThanOrEqual(6200);
  });
});

test('spread gives each host one before any gets two, the roomiest first', () => {
  expect(hostsFor({ hosts: hostsOf(1, 8, 3) }, group(6, 1), 'spread')).toEqual(['h1', 'h2', 'h0', 'h1', 'h2', 'h1']);
});

describe('traffic', () => {
  const racksOf = (groups) => Object.values(groups).map(({ zones }) => [...new Set(zones)].join());

  test('each pair of groups that talk shares a rack, where packing would part them', () => {
    const groups = { web: group(1, 4), batch: group(1, 4), db: group(1, 4), store: group(1, 4) };
    const between = [
      { groups: ['web', 'db'], traffic: '1Gbps' },
      { groups: ['batch', 'store'], traffic: '5Gbps' },
    ];
    const by = (name) =>
      racksOf(placed({ groups, placement: { function: name, between } }, groundOf(regular([1, 2, 2]))));

    expect(by('pack')).toEqual(['s0.r0', 's0.r0', 's0.r1', 's0.r1']);
    expect(by('traffic')).toEqual(['s0.r1', 's0.r0', 's0.r1', 's0.r0']);
  });

  test('a group that must be at another site goes to the nearest over links', () => {
    const links = [
      { between: ['s0', 's1'], delay: '9ms' },
      { between: ['s0', 's2'], delay: '2ms' },
    ];
    const placement = { function: 'traffic', between: [{ groups: ['a', 'b'], apart: 'site' }] };

    const groups = placed(
      { groups: { a: group(1, 1), b: group(1, 1) }, placement },
      groundOf({ ...regular([3, 1, 1]), links }),
    );

    expect(racksOf(groups)).toEqual(['s0.r0', 's2.r0']);
  });
});
