import { demandsOf } from '../../../src/core/placement/demand.ts';
import { describeGroup, place } from '../../../src/core/placement/place.ts';
import { whyNot } from '../../../src/core/placement/refusal.ts';
import { Room } from '../../../src/core/zones/room.ts';
import { ZoneTree } from '../../../src/core/zones/tree.ts';

export const groundOf = (topology, open = () => true) => ({ room: new Room(new ZoneTree(topology)), open });
export const hostsOf = (...sizes) => sizes.map((cpu, i) => ({ name: `h${i}`, resources: { cpu } }));
export const group = (count, cpu, placement) => ({ count, resources: { cpu }, placement });
export const addressesOf = (placement) => [...placement].sort().map(([, hosts]) => hosts.map(({ address }) => address));
export const tally = (items) => [...new Set(items)].map((item) => items.filter((other) => other === item).length);

export const lab = {
  levels: ['site'],
  zones: [
    { name: 'a', delay: '5ms', hosts: hostsOf(4, 4).map((host) => ({ ...host, delay: '1ms' })) },
    { name: 'b', delay: '5ms', hosts: [{ name: 'h0', resources: { cpu: 2, gpu: 1 } }] },
    { name: 'empty' },
  ],
};

/** Hosts of 4 cpu: 0.2 ms apart in a rack, 1.2 ms in a site, and 11.2 ms across sites. */
export function regular([sites, racks, hosts], hostAt = () => ({}), everyZone = {}) {
  const some = (count, prefix, make) =>
    Array.from({ length: count }, (_, i) => ({ name: prefix + i, ...make(prefix + i) }));
  const rack = (address) => ({
    ...everyZone,
    delay: '0.5ms',
    hosts: some(hosts, 'h', (name) => ({ delay: '0.1ms', resources: { cpu: 4 }, ...hostAt(`${address}.${name}`) })),
  });
  const site = (address) => ({
    ...everyZone,
    delay: '5ms',
    zones: some(racks, 'r', (name) => rack(`${address}.${name}`)),
  });
  return { levels: ['site', 'rack'], zones: some(sites, 's', site) };
}

/** Each group as `place --json` gives it. Throws the reason if there is no placement. */
export function placed(spec, ground) {
  const demands = demandsOf(spec);
  const placement = place(demands, ground);
  if (!placement) throw new Error(whyNot(demands, ground)[0].message);
  return Object.fromEntries(
    demands.map(({ group: name, rules }) => [name, describeGroup(placement.get(name), rules, ground.room.tree)]),
  );
}
