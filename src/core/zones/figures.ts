import { ensure } from '../../model/records.ts';
import { allUp, availabilityOf, behind, type Odds } from './odds.ts';
import { NO_LINK, type Reach, reachAbove, spanAcross, worstOf } from './paths.ts';
import { summaryOf } from './summary.ts';
import { isHost, type Link, type Zone } from './tree.ts';

export interface Figures extends Link {
  availability: number;
}

// Each takes the host of every instance. A zone that holds no other instance may stand for the worst of its hosts.

/** The largest delay and least bandwidth between any two instances. */
export function spanOf(places: readonly Zone[]): Link {
  const below = new Map<Zone | undefined, Set<Zone>>();
  for (const place of places) {
    for (let zone: Zone | undefined = place; zone; zone = zone.parent)
      ensure(below, zone.parent, () => new Set()).add(zone);
  }
  let span = NO_LINK;
  const measure = (zone: Zone): Reach => {
    const children = [...(below.get(zone) ?? [])].map(measure);
    if (children.length > 1) span = worstOf(span, spanAcross(children));
    return { zone, reach: children.length > 0 ? reachAbove(children) : summaryOf(zone).farthest };
  };
  for (const root of below.get(undefined) ?? []) measure(root);
  return span;
}

/** The chance that `need` instances are up. */
export function chanceOf(places: readonly Zone[], need: number): number {
  const up = allUp(1, need);
  const oddsOf = (zone: Zone): [Zone, Odds] =>
    isHost(zone) ? [zone, up] : [zone.parent ?? zone, behind(summaryOf(zone).leastSure, up)];
  return availabilityOf(places.map(oddsOf), need);
}

export const figuresOf = (places: readonly Zone[], need: number): Figures => ({
  ...spanOf(places),
  availability: chanceOf(places, need),
});
