import type { PlacementSpec } from '../../model/kinds/slice.ts';
import { figuresOf } from '../zones/figures.ts';
import { Footprint } from '../zones/footprint.ts';
import { ancestorAt, type Host, isHost, type Zone, type ZoneTree } from '../zones/tree.ts';
import { type Bound, FIGURE_OF, isBound, meets, rulesIn } from './rules.ts';

/** For each host, the largest zone that holds no other instance. For a pair, those are two children of one subtree. */
function ownZones(hosts: readonly Host[]): Zone[] {
  const footprint = new Footprint(hosts);
  return hosts.map((host) => {
    let zone: Zone = host;
    while (zone.parent?.parent && footprint.countIn(zone.parent) === 1) zone = zone.parent;
    return zone;
  });
}

function keepsBounds(zones: readonly Zone[], bounds: readonly Bound[], need: number): boolean {
  const figures = figuresOf(zones, need);
  return bounds.every((bound) => meets(bound, figures[FIGURE_OF[bound.name]]));
}

/** The subtree that each host was chosen from: any other of its hosts would keep the group's zones, levels and bounds too. */
export function zonesOf(hosts: readonly Host[], rules: PlacementSpec, tree: ZoneTree): Zone[] {
  const bounds = rulesIn(rules, 'group', [], tree).filter(isBound);
  const depthOf = (level?: string): number => (level === undefined ? 0 : tree.depthOf(level));
  const fixed = Math.max(depthOf(rules.balance), depthOf(rules.together));
  const byLevel = Math.max(fixed, depthOf(rules.spread));
  const within = new Set(rules.within?.map((address) => tree.zone(address)) ?? [tree.root]);
  const widest = bounds.length > 0 ? ownZones(hosts) : [];
  const depths = hosts.map((host, i) => {
    let allowed = host.depth;
    for (let zone: Zone | undefined = host; zone; zone = zone.parent) if (within.has(zone)) allowed = zone.depth;
    const own = widest[i]?.depth ?? (byLevel || host.depth - 1);
    return Math.max(1, own, allowed, fixed);
  });
  for (let narrowed = 0; ; narrowed++) {
    const zones = hosts.map((host, i) => ancestorAt(host, (depths[i] ?? 0) + narrowed));
    if (bounds.length === 0 || zones.every(isHost) || keepsBounds(zones, bounds, rules.need ?? 1)) return zones;
  }
}
