// What a placement decision costs among 100,000 hosts against 1,000, and how many GPUs the default function gives out:
//   npm run bench:placement [-- openb_node_list_all_node.csv openb_pod_list_default.csv]
// It exits 1 if a target is missed. Times are of the processor, and the least of several rounds.
import { demandsOf } from '../src/core/placement/demand.ts';
import type { Ground } from '../src/core/placement/group.ts';
import { attempt, place } from '../src/core/placement/place.ts';
import { whyNot } from '../src/core/placement/refusal.ts';
import { Room } from '../src/core/zones/room.ts';
import { type Host, holds, type Zone, ZoneTree } from '../src/core/zones/tree.ts';
import type { GroupSpec, PlacementSpec, SliceSpec } from '../src/model/kinds/slice.ts';
import { must, sum } from '../src/model/records.ts';
import { readSizes } from './alibaba.ts';
import { gpusAllocated } from './gpus.ts';

const TARGETS = { ratio: 3, bytes: 2 ** 30, gpus: 6200 };
const ROUNDS = 12;
const DECISIONS = 100;

/** The same for the same number, and evenly spread from 0 to 1. */
function scramble(n: number): number {
  const mixed = Math.imul(n ^ (n >>> 7), 0x9e3779b1);
  return (Math.imul(mixed ^ (mixed >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
}

/** Hosts are 0.2 ms apart in a rack, 1.2 ms in a site and 11.2 ms across sites. One in four has GPUs; one in ten is flaky. */
function poolOf(sites: number, racks: number, hosts: number): ZoneTree {
  const some = <T>(count: number, prefix: string, make: (i: number) => T) =>
    Array.from({ length: count }, (_, i) => ({ name: `${prefix}${i}`, ...make(i) }));
  const host = (i: number, isLast: boolean) => ({
    labels: isLast ? { site: 'last' } : undefined,
    delay: '0.1ms',
    availability: i % 10 === 0 ? 0.99 : 0.999,
    resources: { cpu: 32, memory: '128Gi', gpu: i % 4 === 0 ? 4 : 0 },
  });
  const rack = (isLast: boolean) => ({
    delay: '0.5ms',
    availability: 0.9999,
    hosts: some(hosts, 'h', (i) => host(i, isLast)),
  });
  const site = (i: number) => ({
    delay: '5ms',
    availability: 0.99999,
    zones: some(racks, 'r', () => rack(i === sites - 1)),
  });
  return new ZoneTree({ levels: ['site', 'rack'], zones: some(sites, 's', site) });
}

/** The part of a host's resource that is in use. */
type Fill = (host: Host, tree: ZoneTree, resource: string) => number;

const isInFirstHalf = (host: Host, tree: ZoneTree): boolean => host.from < tree.hosts.length / 2;

/** Each leaves the pool half full. */
const FILLS: Record<string, Fill> = {
  packed: (host, tree) => Number(isInFirstHalf(host, tree)),
  // As packing leaves it: each host has run out of cpu or of memory, and has some of the other left.
  ragged: (host, tree, resource) =>
    Number(isInFirstHalf(host, tree)) * (resource === (scramble(host.from) < 0.5 ? 'cpu' : 'memory') ? 1 : 0.5),
  scattered: (host) => Number(scramble(host.from) < 0.5),
  partly: (host) => Math.floor(scramble(host.from) * 5) / 4,
};

function groundOf(tree: ZoneTree, used: Fill): Ground {
  const room = new Room(tree);
  for (const host of tree.hosts) {
    for (const [resource, amount] of Object.entries(host.capacity)) {
      room.take(host, { [resource]: amount }, used(host, tree, resource));
    }
  }
  return { room, open: () => true };
}

function withFirstSiteClosed({ room }: Ground): Ground {
  const closed = must(room.tree.zone('s0'), 'site');
  const closedAround = (host: Host): Zone | undefined => (holds(closed, host) ? closed : undefined);
  return { room, open: (host) => !closedAround(host), closedAround };
}

const resources = { cpu: 8, memory: '16Gi' };
const sliceOf = (count: number, placement?: PlacementSpec, more?: GroupSpec): SliceSpec => ({
  groups: { g: { count, resources, placement, ...more } },
});

const DECIDED: Record<string, SliceSpec> = {
  'one instance': sliceOf(1),
  'one with a GPU': sliceOf(1, {}, { resources: { ...resources, gpu: 1 } }),
  'a pair; sites comply': sliceOf(2, { maxDelay: '10ms', minAvailability: '99.98%' }),
  'a pair; only racks comply': sliceOf(2, { maxDelay: '1ms', minAvailability: '99.9%' }),
  'a pair; no subtree complies': sliceOf(2, { maxDelay: '10ms', minAvailability: '99.998%' }),
};

const ONE_OFF: Record<string, SliceSpec> = {
  '10 of 12 at 99.999%': sliceOf(12, { need: 10, minAvailability: '99.999%' }),
  '10 of 12 at 99.998% within 10ms': sliceOf(12, { need: 10, minAvailability: '99.998%', maxDelay: '10ms' }),
  '5,000 balanced over 10 sites': sliceOf(5000, {
    balance: 'site',
    within: Array.from({ length: 10 }, (_, i) => `s${i}`),
  }),
  'a pair at 99.9999% within 10ms': sliceOf(2, { maxDelay: '10ms', minAvailability: '99.9999%' }),
  '10 of 12 at 99.999% within 10ms': sliceOf(12, { need: 10, minAvailability: '99.999%', maxDelay: '10ms' }),
  '10 of 12 at 99.99999%': sliceOf(12, { need: 10, minAvailability: '99.99999%' }),
};

function cpuMs(work: () => unknown): number {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/** Each decision keeps its hosts, so the next meets a different pool. All are given back afterwards. */
function microsEach(spec: SliceSpec, ground: Ground): number {
  const demands = demandsOf(spec);
  const { amounts } = must(demands[0], 'group');
  const taken: Host[] = [];
  const ms = cpuMs(() => {
    for (let i = 0; i < DECISIONS; i++) {
      for (const host of must(place(demands, ground)?.get('g'), 'placement')) {
        ground.room.take(host, amounts, 1);
        taken.push(host);
      }
    }
  });
  for (const host of taken) ground.room.take(host, amounts, -1);
  return (ms * 1000) / DECISIONS;
}

function report(line: string, isMet: boolean): void {
  console.log(isMet ? line : `${line}  MISSED`);
  if (!isMet) process.exitCode = 1;
}

const [small, large] = [poolOf(4, 10, 25), poolOf(40, 50, 50)];

// Until the compiler has seen every path, the first figures would be those of the interpreter.
const warm = groundOf(small, () => 0);
for (let i = 0; i < ROUNDS; i++) for (const spec of Object.values(DECIDED)) microsEach(spec, warm);

function compare(fill: string, grounds: readonly Ground[], decided: Record<string, SliceSpec>): void {
  for (const [name, spec] of Object.entries(decided)) {
    const rounds = Array.from({ length: ROUNDS }, () => grounds.map((ground) => microsEach(spec, ground)));
    const [few = 0, many = 0] = grounds.map((_, i) => Math.min(...rounds.map((round) => round[i] ?? 0)));
    const figures = `${few.toFixed(1)} µs, ${many.toFixed(1)} µs: ${(many / few).toFixed(2)}×`;
    report(`  ${fill.padEnd(10)} ${name.padEnd(28)} ${figures}`, many <= TARGETS.ratio * few);
  }
}

console.log('One decision among 1,000 hosts and among 100,000, half full');
for (const [fill, used] of Object.entries(FILLS))
  compare(fill, [groundOf(small, used), groundOf(large, used)], DECIDED);
const scattered = [small, large].map((tree) => groundOf(tree, must(FILLS.scattered, 'fill')));
compare('labelled', scattered, { 'one instance, in the last site': sliceOf(1, { labels: { site: 'last' } }) });
compare('cordoned', scattered.map(withFirstSiteClosed), DECIDED);

console.log('Among 100,000 hosts, half of them full: the first time, and again');
const ground = groundOf(large, must(FILLS.scattered, 'fill'));
for (const [name, spec] of Object.entries(ONE_OFF)) {
  const demands = demandsOf(spec);
  const [first = 0, ...again] = Array.from({ length: 4 }, () => cpuMs(() => attempt(demands, ground)));
  const found = attempt(demands, ground);
  const outcome = typeof found === 'string' ? found : 'placed';
  console.log(`  ${name.padEnd(32)} ${outcome}: ${first.toFixed(1)} ms, ${Math.min(...again).toFixed(1)} ms`);
  if (typeof found !== 'string') continue;
  const ms = cpuMs(() => console.log(`    ${whyNot(demands, ground, found)[0].message}`));
  console.log(`    explained in ${ms.toFixed(0)} ms`);
}

const bytes = process.resourceUsage().maxRSS * 1024;
report(`Most memory held: ${(bytes / 2 ** 20).toFixed(0)} MiB`, bytes < TARGETS.bytes);

const [hosts, pods] = process.argv.slice(2).map((path) => [...readSizes(path).values()]);
if (hosts && pods) {
  const shuffled = <T>(items: T[]): T[] =>
    [...items.entries()].sort(([a], [b]) => scramble(a) - scramble(b)).map(([, item]) => item);
  console.log(`GPUs allocated, of ${sum(hosts.map(({ gpu = 0 }) => gpu))}`);
  for (const [order, someHosts, somePods] of [
    ['in order', hosts, pods],
    ['both shuffled', shuffled(hosts), shuffled(pods)],
  ] as const) {
    const gpus = gpusAllocated(someHosts, somePods);
    const plain = gpusAllocated(someHosts, somePods, 'first-fit');
    report(`  ${order}: ${gpus} by default, ${plain} by first-fit`, gpus >= TARGETS.gpus);
  }
} else console.log("GPUs were not measured: give the Alibaba cluster's node list and pod list.");
