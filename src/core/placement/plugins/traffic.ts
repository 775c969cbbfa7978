import { parseBandwidth } from '../../../model/quantity.ts';
import { ensure, sum } from '../../../model/records.ts';
import { routesFrom } from '../../zones/paths.ts';
import { largestSubtrees } from '../../zones/summary.ts';
import type { Host, Zone } from '../../zones/tree.ts';
import { totalOf } from '../demand.ts';
import type { Group } from '../group.ts';
import type { Seating } from '../seating.ts';
import type { PlacementFunction } from './function.ts';
import { pack } from './pack.ts';

/** The bits a second that `group` exchanges with each other group. Where the slice gives none, all talk alike. */
function partnersOf(group: Group, groups: readonly Group[]): Map<Group, number> {
  const flows = group.demand.slice?.between?.filter(({ traffic }) => traffic !== undefined) ?? [];
  const others = groups.filter((other) => other !== group);
  if (flows.length === 0) return new Map(others.map((other) => [other, 1]));
  const partners = new Map<Group, number>();
  for (const { groups: names, traffic = 0 } of flows.filter((flow) => flow.groups.includes(group.demand.group))) {
    const rate = parseBandwidth(traffic);
    for (const other of others.filter(({ demand }) => names.includes(demand.group))) {
      partners.set(other, ensure(partners, other, () => 0) + rate);
    }
  }
  return partners;
}

/** From `host` outwards: each zone around it, and then those that links join to that one, nearest first. */
function* around(host: Host): Generator<Zone> {
  for (let zone: Zone = host; zone.parent; zone = zone.parent) {
    yield* [...routesFrom(zone)].sort(([, a], [, b]) => a.delayMs - b.delayMs).map(([each]) => each);
  }
}

/** The zones with room for all of `groups`, smallest first. */
function* snugZones(groups: readonly Group[], first: Group, seating: Seating): Generator<Zone> {
  const { room } = seating.ground;
  const amounts = totalOf(groups.map(({ demand }) => demand));
  const finder = seating.finder(first);
  for (const { from, to } of first.zones) {
    const host = room.firstFit(from, to, { amounts, times: 1, suits: finder.suits });
    if (host) yield host;
  }
  for (const tier of largestSubtrees(room.tree.root).toReversed()) {
    for (const zone of finder.among(tier)) if (room.hasInAll(zone, amounts)) yield zone;
  }
}

/** Draws groups that talk together, the busiest pairs first. */
export const traffic: PlacementFunction = {
  order(groups) {
    const partners = new Map(groups.map((group) => [group, [...partnersOf(group, groups)]]));
    const ordered: Group[] = [];
    const talk = (group: Group, among: readonly Group[]): number =>
      sum((partners.get(group) ?? []).map(([other, rate]) => (among.includes(other) ? rate : 0)));
    for (let left = [...groups]; left.length > 0; left = left.slice(1)) {
      left.sort((a, b) => talk(b, ordered) - talk(a, ordered) || talk(b, groups) - talk(a, groups));
      ordered.push(...left.slice(0, 1));
    }
    return ordered;
  },

  zones(group, seating) {
    const partners = [...partnersOf(group, seating.groups)].sort(([, a], [, b]) => b - a).map(([other]) => other);
    const [near] = [group, ...partners].flatMap((each) => seating.hostsOf(each).slice(0, 1));
    return near ? around(near) : snugZones([group, ...partners], group, seating);
  },

  hosts: pack.hosts,
};
