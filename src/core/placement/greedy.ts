import type { Zone } from '../zones/tree.ts';
import { functionOf, isAvailable, type Placement, placementOf, seatInChildren, seatPart } from './fill.ts';
import type { Group } from './group.ts';
import type { Bound } from './rules.ts';
import type { Seating } from './seating.ts';
import { complyingSubtrees, wantsSubtree } from './subtrees.ts';

// The structure-aware stage's first choices, made one group at a time. They settle nearly every slice.

/** After so many steps, the greedy fill tries no second choice: of a zone, or of the order of the groups. */
const MOST_STEPS = 500_000;

/** Whether `works` for one of `choices`, of as many as there is time for. */
function anyOf(seating: Seating, choices: Iterable<Zone>, works: (zone: Zone) => boolean): boolean {
  for (const zone of choices) {
    if (works(zone)) return true;
    seating.steps += 100;
    if (seating.steps > MOST_STEPS) break;
  }
  return false;
}

/** Seats a whole group: in a zone that its function proposes if it can, and by the active/backup rule if that applies. */
function seatGroup(seating: Seating, group: Group): boolean {
  const { count } = group.demand;
  const before = seating.size;
  const seatIn = (zone: Zone): boolean => {
    const subtrees = wantsSubtree(group) ? complyingSubtrees(seating.finder(group), zone) : [];
    if (anyOf(seating, subtrees, (subtree) => seatInChildren(seating, { group, zone: subtree, count }))) return true;
    if (seatPart(seating, { group, zone, count }) && isAvailable(seating, group)) return true;
    seating.rewind(before);
    return false;
  };
  return (
    anyOf(seating, functionOf(group).zones?.(group, seating) ?? [], seatIn) || seatIn(seating.ground.room.tree.root)
  );
}

/** Lets each group choose in turn. One that others crowded out goes first in the next try. */
export function fillGreedily(seating: Seating, chains: readonly Bound[]): Placement | undefined {
  const { groups } = seating;
  let order = ((groups[0] && functionOf(groups[0]).order?.(groups)) ?? groups).filter(({ demand }) => demand.count > 0);
  for (let tries = 0; tries <= 2 * order.length; tries++) {
    try {
      const crowdedOut = order.find((group) => !seatGroup(seating, group));
      if (!crowdedOut) return placementOf(seating, chains);
      if (crowdedOut === order[0] || seating.steps > MOST_STEPS) break;
      order = [crowdedOut, ...order.filter((group) => group !== crowdedOut)];
    } finally {
      seating.rewind(0);
    }
  }
  return undefined;
}
