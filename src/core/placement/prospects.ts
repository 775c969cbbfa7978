import { ensure } from '../../model/records.ts';
import { addTo } from '../amounts.ts';
import { allUp, availabilityOf, type Odds } from '../zones/odds.ts';
import { inSeries, keeps, NO_LINK, pathBetween } from '../zones/paths.ts';
import { bestWayOut, summaryOf } from '../zones/summary.ts';
import { commonZone, holds, isHost, type Link, type Zone } from '../zones/tree.ts';
import { bestOddsOf } from './best-odds.ts';
import type { Part } from './fill.ts';
import { balanceDepth, boundsPaths, type Group, isInside, ownTie, type Tie } from './group.ts';
import { type Bound, CHANCE_SLACK, meets } from './rules.ts';
import type { Seating } from './seating.ts';

/** Standing hosts of each group that take part in these checks. Leaving some out only makes them rule out less. */
const MOST_STANDING = 32;

/** Allows for more floating-point error than the last check does, so that it drops nothing that would pass. */
export const maySuffice = (group: Group, availability: number): boolean =>
  availability >= group.minAvailability - 10 * CHANCE_SLACK;

/** No host of one zone has a better path to a host of the other. */
function bestPath(a: Zone, b: Zone): Link {
  if (holds(a, b) || holds(b, a)) return NO_LINK;
  return inSeries(pathBetween(a, b), inSeries(summaryOf(a).nearest, summaryOf(b).nearest));
}

function mayKeep(tie: Tie, a: Zone, b: Zone): boolean {
  const common = commonZone(a, b);
  if (tie.apart !== undefined && isInside(common, tie.apart)) return false;
  if (common === a || common === b) return true;
  return isInside(common, tie.together) && (!boundsPaths(tie) || keeps(bestPath(a, b), tie));
}

/**
 * What parts could at best come to, whichever hosts of their zones they get. Every answer errs on the side of hope,
 * so the search loses nothing by dropping what fails here.
 */
export class Prospects {
  /** With a count of 0, since they already have their room. */
  readonly #standing: Part[];
  readonly #rooms = new Map<Group, Map<Zone, number>>();
  readonly #odds = new Map<Group, (zone: Zone, count: number) => Odds>();

  constructor(
    readonly seating: Seating,
    readonly chains: readonly Bound[],
  ) {
    this.#standing = seating.groups.flatMap((group) =>
      [...new Set(group.demand.standing)].slice(0, MOST_STANDING).map((zone) => ({ group, zone, count: 0 })),
    );
  }

  /** The most of the group's instances that `zone` could take. */
  roomIn(group: Group, zone: Zone): number {
    const rooms = ensure(this.#rooms, group, () => new Map<Zone, number>());
    return ensure(rooms, zone, () => {
      const { seating } = this;
      const { count } = group.demand;
      const tie = ownTie(group);
      const { apart, together } = tie;
      const finder = seating.finder(group);
      seating.steps += 10;
      if (boundsPaths(tie) && !isHost(zone) && !keeps(summaryOf(zone).closest, tie)) {
        return Math.min(finder.mostOnOne(zone), apart === undefined ? count : 1);
      }
      const balance = isInside(zone, together) ? seating.balanceOf(group, zone) : undefined;
      if (!balance || isInside(zone.parent ?? zone, balanceDepth(group))) return finder.roomIn(zone, count, apart);
      let room = 0;
      for (const each of finder.zonesAt(balanceDepth(group), zone)) {
        room += finder.roomIn(each, balance.mostIn(each), apart);
        if (room >= count) return count;
      }
      return room;
    });
  }

  /** The fewest that it must take. */
  dueIn(group: Group, zone: Zone): number {
    if (group.balance === undefined || !isInside(zone, ownTie(group).together)) return 0;
    return this.seating.balanceOf(group, zone)?.dueIn(zone) ?? 0;
  }

  /** Whether instances of the group in `zone` could keep their ties to those of `others`. */
  mayJoin(group: Group, zone: Zone, others: readonly Part[]): boolean {
    if (group.ties.size === 0) return true;
    const keepsTie = (other: Part): boolean => {
      this.seating.steps++;
      const tie = group.ties.get(other.group);
      return !tie || mayKeep(tie, zone, other.zone);
    };
    return others.every(keepsTie) && this.#standing.every(keepsTie);
  }

  /** Whether the group could have instances both in `zone` and in a sibling of it. */
  mayStraddle(group: Group, zone: Zone): boolean {
    const tie = ownTie(group);
    if (!zone.parent || !isInside(zone.parent, tie.together)) return false;
    if (!boundsPaths(tie)) return true;
    return keeps(inSeries(summaryOf(zone).nearest, bestWayOut(zone)), tie);
  }

  /** Whether the parts that lie in `zone` ask for no more than all its hosts have free. */
  mayShare(zone: Zone, parts: readonly Part[]): boolean {
    const inside = parts.filter((part) => holds(zone, part.zone));
    if (inside.length < 2) return true;
    const total: Record<string, number> = {};
    for (const { group, count } of inside) {
      addTo(total, group.demand.amounts, count);
      this.seating.steps += count;
    }
    return this.seating.ground.room.hasInAll(zone, total);
  }

  bestAvailability(group: Group, parts: readonly Part[]): number {
    if (group.minAvailability === 0) return 1;
    const { need, demand } = group;
    const oddsIn = ensure(this.#odds, group, () => bestOddsOf(group, this.seating.ground.room.tree.root));
    const odds = demand.standing.map((host): [Zone, Odds] => [host, allUp(1, need)]);
    for (const { zone, count } of parts.filter((part) => part.group === group)) {
      // Where several must be up, sharing the fate of a standing instance can beat the best odds of going alone.
      const mayShareFate = need > 1 && demand.standing.some((host) => holds(zone, host));
      odds.push([zone, mayShareFate ? allUp(count, need) : oddsIn(zone, count)]);
    }
    this.seating.steps += odds.length * (4 + need / 4);
    return availabilityOf(odds, need);
  }

  /** Whether the chains that pass the group could stay within their delay. */
  mayChain({ demand }: Group, parts: readonly Part[]): boolean {
    return this.chains.every(
      (chain) => !chain.groups.includes(demand.group) || meets(chain, this.#leastDelay(chain, parts)),
    );
  }

  #leastDelay({ groups }: Bound, parts: readonly Part[]): number {
    const all = [...parts, ...this.#standing];
    let ends: { part: Part; delayMs: number }[] = [];
    let worst = 0;
    for (const name of groups) {
      const stage = all.filter(({ group }) => group.demand.group === name);
      this.seating.steps += all.length / 4 + 2 * stage.length * ends.length;
      const before = ends;
      ends = stage.map((part) => ({
        part,
        delayMs: before.reduce((most, end) => Math.max(most, end.delayMs + this.#bestHop(end.part, part).delayMs), 0),
      }));
      worst = ends.reduce((most, { delayMs }) => Math.max(most, delayMs), worst);
    }
    return worst;
  }

  /** Where one part is on a host inside the other's zone, the hop is free only if that host has room for both. */
  #bestHop(a: Part, b: Part): Link {
    const [inner, outer] = a.zone.depth > b.zone.depth ? [a, b] : [b, a];
    const { zone } = inner;
    if (!isHost(zone) || isHost(outer.zone) || !holds(outer.zone, zone)) return bestPath(a.zone, b.zone);
    const both = addTo({ ...outer.group.demand.amounts }, inner.group.demand.amounts, inner.count);
    const isShort = Object.entries(both).some(([name, amount]) => amount > this.seating.ground.room.free(zone, name));
    return isShort || inner.group.ties.get(outer.group)?.apart !== undefined ? bestWayOut(zone) : NO_LINK;
  }
}
