import type { Zone } from './tree.ts';

/** The chance that exactly `i` of some instances are up. Entry `need`, if they are that many, stands for it or more. */
export type Odds = readonly number[];

export const allUp = (count: number, need: number): Odds => [...new Array<number>(Math.min(need, count)).fill(0), 1];

const NEGLIGIBLE = 1e-40;

/** Of two sets of instances that fail independently. */
export function jointly(a: Odds, b: Odds, need: number): Odds {
  const total = new Array<number>(Math.min(need, a.length + b.length - 2) + 1).fill(0);
  // Among thousands of instances, most counts are too unlikely to show in any sum.
  let first = 0;
  while ((a[first] ?? 1) < NEGLIGIBLE) first++;
  for (let j = 0; j < b.length; j++) {
    const q = b[j] ?? 0;
    if (q === 0) continue;
    for (let i = first; i < a.length; i++) {
      const count = Math.min(need, i + j);
      total[count] = (total[count] ?? 0) + (a[i] ?? 0) * q;
    }
  }
  return total;
}

/** Of instances that all go down with one element of that availability. */
export function behind(availability: number, odds: Odds): Odds {
  return availability === 1 ? odds : odds.map((p, i) => p * availability + (i === 0 ? 1 - availability : 0));
}

/** Odds no worse than either: for each number, the better chance that at least so many are up. */
export function betterOdds(a: Odds, b: Odds): Odds {
  const better = new Array<number>(a.length).fill(0);
  let [tailA, tailB, above] = [0, 0, 0];
  for (let i = a.length - 1; i >= 0; i--) {
    tailA += a[i] ?? 0;
    tailB += b[i] ?? 0;
    better[i] = Math.max(tailA, tailB) - above;
    above = Math.max(tailA, tailB);
  }
  return better;
}

/** The chance that `need` instances are up, given the odds of each part while its zone is up. */
export function availabilityOf(parts: Iterable<readonly [Zone, Odds]>, need: number): number {
  const byDepth: Map<Zone, Odds>[] = [];
  const add = (zone: Zone, odds: Odds): void => {
    const zones = byDepth[zone.depth] ?? new Map<Zone, Odds>();
    byDepth[zone.depth] = zones;
    const others = zones.get(zone);
    zones.set(zone, others ? jointly(others, odds, need) : odds);
  };
  for (const [zone, odds] of parts) add(zone, odds);
  for (let depth = byDepth.length - 1; depth >= 0; depth--) {
    for (const [zone, odds] of byDepth[depth] ?? []) {
      if (!zone.parent) return Math.min(1, odds[need] ?? 0);
      add(zone.parent, behind(zone.availability, odds));
    }
  }
  return 0;
}
