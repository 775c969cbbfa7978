import { ensure, groupBy } from '../../model/records.ts';
import { bestOf, inSeries, NO_LINK, reachAbove, spanAcross, worstOf } from './paths.ts';
import { isHost, type Link, type Zone } from './tree.ts';

/** The best and the worst that a subtree's hosts offer. It does not depend on what runs there. */
export interface Summary {
  /** Those that have hosts. */
  children: readonly Zone[];
  /** The best and the worst path from a host up to the zone. */
  nearest: Link;
  farthest: Link;
  /** The worst path between two of its hosts. */
  span: Link;
  /** The best and the worst chance that a host is up, if all above the zone is. */
  surest: number;
  leastSure: number;
}

/** The span of linked zones takes every route among them. Past this many it counts as unknown, and so as the worst. */
const MOST_LINKED = 256;
const UNKNOWN: Link = { delayMs: Number.POSITIVE_INFINITY, bitsPerSecond: 0 };

const summaries = new WeakMap<Zone, Summary>();

export function summaryOf(zone: Zone): Summary {
  if (isHost(zone)) {
    const { availability } = zone;
    return {
      children: [],
      nearest: NO_LINK,
      farthest: NO_LINK,
      span: NO_LINK,
      surest: availability,
      leastSure: availability,
    };
  }
  return ensure(summaries, zone, () => summarize(zone));
}

function summarize(zone: Zone): Summary {
  const children = zone.children.filter(({ from, to }) => from < to);
  const below = children.map((child) => ({ child, summary: summaryOf(child) }));
  const reaches = below.map(({ child, summary }) => ({ zone: child, reach: summary.farthest }));
  const across = children.filter(({ links }) => links).length > MOST_LINKED ? UNKNOWN : spanAcross(reaches);
  return {
    children,
    nearest: below.reduce((best, { child, summary }) => bestOf(best, inSeries(summary.nearest, child.uplink)), UNKNOWN),
    farthest: reachAbove(reaches),
    span: below.reduce((worst, { summary }) => worstOf(worst, summary.span), across),
    surest: zone.availability * below.reduce((best, { summary }) => Math.max(best, summary.surest), 0),
    leastSure: zone.availability * below.reduce((worst, { summary }) => Math.min(worst, summary.leastSure), 1),
  };
}

/** Zones that rank alike. None holds another, and they are in the order of their hosts, so a search can leap over them. */
export type Tier = readonly Zone[];

const tiersOf = (zones: readonly Zone[], rank: (zone: Zone) => number): Tier[] =>
  [...groupBy(zones, rank)].sort(([a], [b]) => b - a).map(([, tier]) => tier);

const bySize = new WeakMap<Zone, Tier[]>();
const bySureness = new WeakMap<Zone, Tier[]>();

/** The subtrees that branch, those with the most hosts first. */
export function largestSubtrees(root: Zone): readonly Tier[] {
  const branching = (zone: Zone): Zone[] => {
    if (isHost(zone)) return [];
    const { children } = summaryOf(zone);
    return [...(children.length > 1 ? [zone] : []), ...children.flatMap(branching)];
  };
  return ensure(bySize, root, () => tiersOf(branching(root), ({ from, to }) => to - from));
}

/** A zone's children, those with the most available hosts first. */
export const surestChildren = (zone: Zone): readonly Tier[] =>
  ensure(bySureness, zone, () => tiersOf(summaryOf(zone).children, (child) => summaryOf(child).surest));
