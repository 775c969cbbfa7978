import { cached, groupBy } from '../../model/records.ts';
import { bestOf, inSeries, NO_LINK, reachAbove, spanAcross, WORST_PATH, worstOf } from './paths.ts';
import { isHost, type Link, type Zone } from './tree.ts';

/** The best and the worst that a subtree's hosts offer. It does not depend on what runs there. */
export interface Summary {
  /** Those that have hosts. */
  children: readonly Zone[];
  /** The best and the worst path from a host up to the zone. */
  nearest: Link;
  farthest: Link;
  /** No path between two of its hosts is better than the one, or worse than the other. */
  closest: Link;
  span: Link;
  /** The best and the worst chance that a host is up, if all above the zone is. */
  surest: number;
  leastSure: number;
}

/** The span of linked zones takes every route among them. Past this many it is taken to be the worst. */
const MOST_LINKED = 256;

export function summaryOf(zone: Zone): Summary {
  if (isHost(zone)) {
    const { availability } = zone;
    return {
      children: [],
      nearest: NO_LINK,
      farthest: NO_LINK,
      closest: WORST_PATH,
      span: NO_LINK,
      surest: availability,
      leastSure: availability,
    };
  }
  return summaryBelow(zone);
}

const summaryBelow = cached(summarize);

function summarize(zone: Zone): Summary {
  const children = zone.children.filter(({ from, to }) => from < to);
  const below = children.map((child) => ({ child, summary: summaryOf(child) }));
  const reaches = below.map(({ child, summary }) => ({ zone: child, reach: summary.farthest }));
  const across = children.filter(({ links }) => links).length > MOST_LINKED ? WORST_PATH : spanAcross(reaches);
  const nearest = below.reduce(
    (best, { child, summary }) => bestOf(best, inSeries(summary.nearest, child.uplink)),
    WORST_PATH,
  );
  const overLinks = children.flatMap(({ links = [] }) => links.map(([, link]) => link)).reduce(bestOf, WORST_PATH);
  const closestAcross = children.length > 1 ? bestOf(inSeries(nearest, nearest), overLinks) : WORST_PATH;
  return {
    children,
    nearest,
    closest: below.reduce((best, { summary }) => bestOf(best, summary.closest), closestAcross),
    farthest: reachAbove(reaches),
    span: below.reduce((worst, { summary }) => worstOf(worst, summary.span), across),
    surest: zone.availability * below.reduce((best, { summary }) => Math.max(best, summary.surest), 0),
    leastSure: zone.availability * below.reduce((worst, { summary }) => Math.min(worst, summary.leastSure), 1),
  };
}

/** Zones that rank alike. None holds another, and they are in the order of their hosts, so a search can leap over them. */
export type Tier = readonly Zone[];

const tiersOf = (zones: readonly Zone[], rank: (zone: Zone) => number): readonly Tier[] =>
  [...groupBy(zones, rank)].sort(([a], [b]) => b - a).map(([, tier]) => tier);

function branching(zone: Zone): Zone[] {
  if (isHost(zone)) return [];
  const { children } = summaryOf(zone);
  return [...(children.length > 1 ? [zone] : []), ...children.flatMap(branching)];
}

/** The subtrees that branch, those with the most hosts first. */
export const largestSubtrees = cached((root: Zone) => tiersOf(branching(root), ({ from, to }) => to - from));

/** A zone's children, those with the most available hosts first. */
export const surestChildren = cached((zone: Zone) =>
  tiersOf(summaryOf(zone).children, (child) => summaryOf(child).surest),
);

/** A zone's children, those with the nearest hosts first. */
export const nearestChildren = cached((zone: Zone) =>
  tiersOf(summaryOf(zone).children, (child) => -(child.uplink.delayMs + summaryOf(child).nearest.delayMs)),
);

/** No path from the top of `zone` to a host outside it is better. */
export function bestWayOut({ parent, uplink, links = [] }: Zone): Link {
  if (!parent) return WORST_PATH;
  const viaParent = inSeries(uplink, bestOf(summaryOf(parent).nearest, bestWayOut(parent)));
  return links.reduce((best, [, link]) => bestOf(best, link), viaParent);
}
