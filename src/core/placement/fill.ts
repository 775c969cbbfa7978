import { chanceOf } from '../zones/figures.ts';
import { inSeries, keeps, NO_LINK } from '../zones/paths.ts';
import { summaryOf } from '../zones/summary.ts';
import { ancestorAt, type Host, holds, type Link, type Zone } from '../zones/tree.ts';
import type { Barrier, Finder } from './finder.ts';
import { boundsPaths, type Group, isInside, ownTie } from './group.ts';
import { functionNamed } from './plugins/by-name.ts';
import type { PlacementFunction } from './plugins/function.ts';
import { spread } from './plugins/spread.ts';
import { type Bound, CHANCE_SLACK, isMet } from './rules.ts';
import type { Seating } from './seating.ts';

// The demand-aware stage: it is given zones, and finds hosts in them or says that it cannot.

/** What the two stages exchange: so many instances of a group are to go in this zone. */
export interface Part {
  group: Group;
  zone: Zone;
  count: number;
}

/** A host for each new instance, by group. */
export type Placement = Map<string, Host[]>;

export const functionOf = ({ demand }: Group): PlacementFunction => functionNamed(demand.slice?.function);

/** Seats `count` instances on `hosts`, or none. */
function seat(seating: Seating, group: Group, count: number, hosts: Iterable<Host>): boolean {
  const before = seating.size;
  for (const host of hosts) {
    seating.add(group, host);
    if (seating.size === before + count) return true;
  }
  seating.rewind(before);
  return false;
}

/** A greedy fill that keeps meeting hosts that are too far away began badly, and the search does better. */
const finderFor = (seating: Seating, { group, count }: Part): Finder => seating.finder(group, 8 + 2 * count);

/** Bars the hosts that are more than half of `bound` from the top of `scope`. */
const outlying =
  (scope: Zone, bound: Link): Barrier =>
  (host) => {
    let down = NO_LINK;
    for (let depth = scope.depth + 1; depth <= host.depth; depth++) {
      const zone = ancestorAt(host, depth);
      down = inSeries(down, zone.uplink);
      const path = inSeries(down, summaryOf(zone).nearest);
      if (!keeps(inSeries(path, path), bound)) return zone;
    }
    return undefined;
  };

/** Seats all of a part, or none. */
export function seatPart(seating: Seating, part: Part): boolean {
  const { group, count } = part;
  const anchor = seating.anchorOf(group) ?? part.zone;
  if (!holds(anchor, part.zone) && !holds(part.zone, anchor)) return false;
  const zone = holds(anchor, part.zone) ? part.zone : anchor;
  // Instances that may fail one by one should not share a host.
  const scatters = group.minAvailability > 0 && count > 1 && group.need < group.demand.count;
  const { hosts } = scatters ? spread : functionOf(group);
  const tie = ownTie(group);
  const seatBy = (finder: Finder, scope: Zone): boolean => seat(seating, group, count, hosts(finder, scope));
  // One outlying host, taken early, can put all others out of reach.
  const seatIn = (scope: Zone): boolean =>
    seatBy(finderFor(seating, part), scope) ||
    (count > 2 && boundsPaths(tie) && seatBy(finderFor(seating, part).barring(outlying(scope, tie)), scope));
  const { together } = tie;
  if (isInside(zone, together)) return seatIn(zone);

  const tried = new Set<Zone>();
  const untried = seating.finder(group).barring((host) => {
    const scope = ancestorAt(host, together);
    return tried.has(scope) ? scope : undefined;
  });
  for (const host of hosts(untried, zone)) {
    const scope = ancestorAt(host, together);
    if (untried.roomIn(scope, count, tie.apart) === count && seatIn(scope)) return true;
    tried.add(scope);
  }
  return false;
}

/** One instance in each of some children of the part's zone. */
export function seatInChildren(seating: Seating, part: Part): boolean {
  const { group, zone, count } = part;
  const used = new Set<Zone>();
  const finder = finderFor(seating, part).barring((host) => {
    const child = ancestorAt(host, zone.depth + 1);
    return used.has(child) ? child : undefined;
  });
  function* hosts(): Generator<Host> {
    for (const host of functionOf(group).hosts(finder, zone)) {
      used.add(ancestorAt(host, zone.depth + 1));
      yield host;
    }
  }
  return seat(seating, group, count, hosts());
}

export function isAvailable(seating: Seating, group: Group): boolean {
  if (group.minAvailability === 0 || group.demand.count === 0) return true;
  const hosts = seating.hostsOf(group);
  seating.steps += hosts.length * (5 + group.need / 20);
  return chanceOf(hosts, group.need) >= group.minAvailability - CHANCE_SLACK;
}

/** The full seating as a placement, if it keeps the bounds from end to end of `chains`. */
export function placementOf(seating: Seating, chains: readonly Bound[]): Placement | undefined {
  const hostsOf = (name: string): Host[] =>
    seating.groups.flatMap((group) => (group.demand.group === name ? seating.hostsOf(group) : []));
  seating.steps += 10 * chains.length * seating.size;
  if (!chains.every((chain) => isMet(chain, hostsOf))) return undefined;
  return new Map(seating.groups.map((group) => [group.demand.group, seating.addedTo(group)]));
}

/** Hosts in the zones of `parts` that keep every rule. Where all the zones are hosts, it only checks them. */
export function fillParts(seating: Seating, parts: readonly Part[], chains: readonly Bound[]): Placement | undefined {
  try {
    // The part with the least choice goes first.
    const isSeated = parts.toSorted((a, b) => b.zone.depth - a.zone.depth).every((part) => seatPart(seating, part));
    return isSeated && seating.groups.every((group) => isAvailable(seating, group))
      ? placementOf(seating, chains)
      : undefined;
  } finally {
    seating.rewind(0);
  }
}
