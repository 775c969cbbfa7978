import { sum } from '../../model/records.ts';
import { Footprint } from '../zones/footprint.ts';
import { countLeading } from '../zones/sorted.ts';
import { ancestorAt, type Host, holds, type Zone } from '../zones/tree.ts';
import type { Finder } from './finder.ts';

/** The zones of that depth in `scope` with a host that could take an instance if it were empty. Stops at `most`. */
function usableZones({ group, ground, suits }: Finder, scope: Zone, depth: number, most: number): Zone[] {
  const needs = Object.entries(group.demand.amounts);
  const isLargeEnough = ({ physical, capacity }: Host): boolean =>
    needs.every(([resource, amount]) => amount <= Math.min(physical[resource] ?? 0, capacity[resource] ?? 0));
  const zones: Zone[] = [];
  let at = scope.from;
  for (const { from, to } of group.zones) {
    for (at = Math.max(at, from); at < Math.min(to, scope.to) && zones.length < most; ) {
      const host = ground.room.tree.hosts[at];
      const zone =
        host && suits(host) && isLargeEnough(host) ? ancestorAt(host, Math.max(depth, scope.depth)) : undefined;
      if (zone) zones.push(zone);
      at = zone?.to ?? at + 1;
    }
  }
  return zones;
}

/** How `balance` divides a group's new instances: they bring each zone up to `level`, and `extras` zones to one more. */
export class Balance {
  readonly zones: readonly Zone[];
  readonly level: number;
  readonly extras: number;
  readonly #standing: Footprint;

  constructor(finder: Finder, scope: Zone, depth: number) {
    const { count, standing } = finder.group.demand;
    this.#standing = new Footprint(standing);
    // With more zones than instances the level is 0, whichever the other zones are.
    this.zones = usableZones(finder, scope, depth, count + standing.length + 1);
    const held = this.zones.map((zone) => this.#standing.countIn(zone));
    const toReach = (level: number): number => sum(held.map((has) => Math.max(0, level - has)));
    let level = 0;
    while (held.length > 0 && toReach(level + 1) <= count) level++;
    this.level = level;
    this.extras = count - toReach(level);
  }

  /** The fewest new instances that `zone` must get. */
  dueIn(zone: Zone): number {
    if (this.level === 0) return 0;
    const startingBefore = (end: number): number => countLeading(this.zones, ({ from }) => from < end);
    const inside = this.zones
      .slice(startingBefore(zone.from), startingBefore(zone.to))
      .filter((each) => holds(zone, each));
    return sum(inside.map((each) => Math.max(0, this.level - this.#standing.countIn(each))));
  }

  /** The most that one of its zones may get. */
  mostIn(zone: Zone): number {
    return Math.max(0, this.level + Math.min(1, this.extras) - this.#standing.countIn(zone));
  }
}
