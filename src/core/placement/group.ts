import type { PlacementSpec } from '../../model/kinds/slice.ts';
import { ensure } from '../../model/records.ts';
import { WORST_PATH } from '../zones/paths.ts';
import type { Room } from '../zones/room.ts';
import { type Host, isHost, type Link, type Zone, type ZoneTree } from '../zones/tree.ts';
import type { Demand } from './demand.ts';
import { pairsOf, type Rule } from './rules.ts';

/** Where a search may look: the free room, on those hosts that are `open`. */
export interface Ground {
  room: Room;
  open(host: Host): boolean;
  /** A zone around `host` in which no host is open, where one is known. A search leaps over it. */
  closedAround?(host: Host): Zone | undefined;
}

/** All that the rules ask of two instances: the worst path that they allow, and the levels, as depths. */
export interface Tie extends Link {
  /** They may not share a zone of this depth. */
  apart: number | undefined;
  /** They must share one of this depth. */
  together: number;
}

const NO_TIE: Readonly<Tie> = { ...WORST_PATH, apart: undefined, together: 0 };

/** A demand, with its rules in the form that the search reads. */
export interface Group {
  demand: Demand;
  /** The zones of `within`, in the order of their hosts, less those that lie inside another. */
  zones: readonly Zone[];
  /** To the instances of other groups, and to its own. */
  ties: Map<Group, Tie>;
  /** The depth over which it is spread evenly. */
  balance: number | undefined;
  minAvailability: number;
  need: number;
}

export const ownTie = (group: Group): Readonly<Tie> => group.ties.get(group) ?? NO_TIE;

/** The depth of the zones that `balance` counts in. Inside a smaller zone of `together` there is just that one. */
export const balanceDepth = (group: Group): number => Math.max(group.balance ?? 0, ownTie(group).together);

export const boundsPaths = (tie: Link): boolean => tie.delayMs < WORST_PATH.delayMs || tie.bitsPerSecond > 0;

/** Whether all of `zone` lies in one zone of that depth. */
export const isInside = (zone: Zone, depth: number): boolean => zone.depth >= depth || isHost(zone);

function outermost({ within }: PlacementSpec, tree: ZoneTree): Zone[] {
  if (!within) return [tree.root];
  const named = within.flatMap((address) => tree.zone(address) ?? []).sort((a, b) => a.from - b.from || b.to - a.to);
  const zones: Zone[] = [];
  for (const zone of named) if (zone.from < zone.to && zone.from >= (zones.at(-1)?.to ?? 0)) zones.push(zone);
  return zones;
}

function tighten(tie: Tie, { name, limit }: Rule): void {
  if (name === 'maxDelay') tie.delayMs = Math.min(tie.delayMs, limit);
  else if (name === 'minBandwidth') tie.bitsPerSecond = Math.max(tie.bitsPerSecond, limit);
  else if (name === 'together') tie.together = Math.max(tie.together, limit);
  else tie.apart = Math.min(tie.apart ?? limit, limit);
}

function bind(a: Group, b: Group, rule: Rule): void {
  if (rule.name === 'balance') a.balance = rule.limit;
  else if (rule.name === 'minAvailability') a.minAvailability = rule.limit;
  else {
    const tie = ensure(a.ties, b, () => ({ ...NO_TIE }));
    b.ties.set(a, tie);
    tighten(tie, rule);
  }
}

export function groupsOf(demands: readonly Demand[], rules: readonly Rule[], tree: ZoneTree): Group[] {
  const groups = demands.map((demand): Group => {
    const zones = outermost(demand.rules, tree);
    return { demand, zones, ties: new Map(), balance: undefined, minAvailability: 0, need: demand.rules.need ?? 1 };
  });
  if (rules.length === 0) return groups;
  const byName = new Map(groups.map((group) => [group.demand.group, group]));
  for (const rule of rules) {
    for (const [first, second] of pairsOf(rule)) {
      const [a, b] = [byName.get(first), byName.get(second)];
      if (a && b) bind(a, b, rule);
    }
  }
  return groups;
}
