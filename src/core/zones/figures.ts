import { ensure } from '../../model/records.ts';
import { allUp, availabilityOf } from './odds.ts';
import { NO_LINK, type Reach, reachAbove, spanAcross, worstOf } from './paths.ts';
import type { Host, Link, Zone } from './tree.ts';

export interface Figures extends Link {
  availability: number;
}

/** The largest delay and least bandwidth between any two of `hosts`. */
export function spanOf(hosts: readonly Host[]): Link {
  const below = new Map<Zone | undefined, Set<Zone>>();
  for (const host of hosts) {
    for (let zone: Zone | undefined = host; zone; zone = zone.parent)
      ensure(below, zone.parent, () => new Set()).add(zone);
  }
  let span = NO_LINK;
  const measure = (zone: Zone): Reach => {
    const children = [...(below.get(zone) ?? [])].map(measure);
    if (children.length > 1) span = worstOf(span, spanAcross(children));
    return { zone, reach: reachAbove(children) };
  };
  for (const root of below.get(undefined) ?? []) measure(root);
  return span;
}

/** The chance that `need` of the instances on `hosts` are up. */
export function chanceOf(hosts: readonly Host[], need: number): number {
  const up = allUp(1, need);
  return availabilityOf(
    hosts.map((host) => [host, up]),
    need,
  );
}

export const figuresOf = (hosts: readonly Host[], need: number): Figures => ({
  ...spanOf(hosts),
  availability: chanceOf(hosts, need),
});
