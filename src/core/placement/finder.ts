import type { PlacementSpec } from '../../model/kinds/slice.ts';
import type { Room } from '../zones/room.ts';
import type { Host, Zone, ZoneTree } from '../zones/tree.ts';
import { canStart, type Demand, hasLabels } from './demand.ts';

/** Where a search may look: the free room, on those hosts that are `open`. */
export interface Ground {
  room: Room;
  open(host: Host): boolean;
}

/** The zones that `within` names, in the order of their hosts, less those that lie inside another. */
function outermost({ within = [''] }: PlacementSpec, tree: ZoneTree): Zone[] {
  const named = within.flatMap((address) => tree.zone(address) ?? []).sort((a, b) => a.from - b.from || b.to - a.to);
  const zones: Zone[] = [];
  for (const zone of named) if (zone.from >= (zones.at(-1)?.to ?? 0)) zones.push(zone);
  return zones;
}

/** Finds the hosts that could take one instance of a group: those with room that pass its rules on single hosts. */
export class Finder {
  readonly tree: ZoneTree;
  readonly zones: readonly Zone[];

  constructor(
    readonly demand: Demand,
    readonly ground: Ground,
  ) {
    this.tree = ground.room.tree;
    this.zones = outermost(demand.rules, this.tree);
  }

  /** The first such host numbered from `from` up to `to`. */
  next(from: number, to = this.tree.root.to): Host | undefined {
    const { demand, ground } = this;
    const suits = (host: Host): boolean => hasLabels(host, demand.rules) && canStart(host, demand) && ground.open(host);
    for (let i = this.#zonesBefore(from); ; i++) {
      const zone = this.zones[i];
      if (!zone || zone.from >= to) return undefined;
      const host = ground.room.firstFit(Math.max(from, zone.from), Math.min(to, zone.to), {
        amounts: demand.amounts,
        times: 1,
        suits,
      });
      if (host) return host;
    }
  }

  /** How many of the zones end before host number `from`. */
  #zonesBefore(from: number): number {
    let [low, high] = [0, this.zones.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.zones[middle]?.to ?? 0) <= from) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
