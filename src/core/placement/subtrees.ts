import { cached, ensure } from '../../model/records.ts';
import { allUp, availabilityOf, behind } from '../zones/odds.ts';
import { bestOf, keeps, WORST_PATH } from '../zones/paths.ts';
import { largestSubtrees, summaryOf, type Tier } from '../zones/summary.ts';
import { holds, type Link, type Zone } from '../zones/tree.ts';
import type { Finder } from './finder.ts';
import { boundsPaths, type Group, isInside, ownTie } from './group.ts';
import { CHANCE_SLACK } from './rules.ts';

// The active/backup rule of Oechsner and Ripke, for any count: take the largest subtree that keeps the bounds
// even in the worst case, and give each instance one of its children.

/** A larger group with only a bound on paths is better packed. The rule cannot move instances that stand. */
export function wantsSubtree(group: Group): boolean {
  const { count, standing } = group.demand;
  if (standing.length > 0 || count < 2) return false;
  return group.minAvailability > 0 || (count === 2 && boundsPaths(ownTie(group)));
}

/** Of `count` instances, each on the least available host of a child of its own. */
function worstAvailability(zone: Zone, count: number, need: number): number {
  const { children } = summaryOf(zone);
  if (children.length < count) return Number.NEGATIVE_INFINITY;
  const worst = children.map((child) => summaryOf(child).leastSure).sort((a, b) => a - b);
  return availabilityOf(
    worst.slice(0, count).map((chance) => [zone, behind(chance, allUp(1, need))]),
    need,
  );
}

/** The worst cases of a tier's subtrees, and the best of those, by which a whole tier is passed over. */
interface Rated {
  tier: Tier;
  availabilities: Map<Zone, number>;
  bestAvailability: number;
  bestSpan: Link;
}

const MOST_RATINGS_KEPT = 16;
const ratingsOf = cached((_root: Zone) => new Map<string, Rated[]>());

function rated(root: Zone, count: number, need: number): Rated[] {
  const kept = ratingsOf(root);
  if (kept.size > MOST_RATINGS_KEPT) kept.clear();
  return ensure(kept, `${need} of ${count}`, () =>
    largestSubtrees(root).map((tier) => {
      const availabilities = new Map(tier.map((zone) => [zone, worstAvailability(zone, count, need)]));
      return {
        tier,
        availabilities,
        bestAvailability: [...availabilities.values()].reduce((a, b) => Math.max(a, b)),
        bestSpan: tier.reduce((best, zone) => bestOf(best, summaryOf(zone).span), WORST_PATH),
      };
    }),
  );
}

/** The subtrees of `scope` that comply and have some room, largest first. */
export function* complyingSubtrees(finder: Finder, scope: Zone): Generator<Zone> {
  const { group, ground } = finder;
  const tie = ownTie(group);
  const complies = (span: Link, availability = 0): boolean =>
    keeps(span, tie) && availability >= group.minAvailability - CHANCE_SLACK;
  const keepsLevels = (zone: Zone): boolean =>
    isInside(zone, tie.together) && (tie.apart === undefined || !isInside(zone, tie.apart));
  const tiers = rated(ground.room.tree.root, group.demand.count, group.need);
  for (const { tier, availabilities, bestAvailability, bestSpan } of tiers) {
    if (!complies(bestSpan, bestAvailability)) continue;
    yield* finder.among(
      tier,
      (zone) => holds(scope, zone) && keepsLevels(zone) && complies(summaryOf(zone).span, availabilities.get(zone)),
    );
  }
}
