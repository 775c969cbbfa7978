import { ancestorAt, commonZone, type Link, type Zone } from './tree.ts';

export const NO_LINK: Link = { delayMs: 0, bitsPerSecond: Number.POSITIVE_INFINITY };
/** As a bound, it allows any path. */
export const WORST_PATH: Link = { delayMs: Number.POSITIVE_INFINITY, bitsPerSecond: 0 };

/** Absorbs floating-point error, so that 0.1ms + 0.2ms is within 0.3ms. */
const SLACK = 1 + 1e-12;

export const inSeries = (a: Link, b: Link): Link => ({
  delayMs: a.delayMs + b.delayMs,
  bitsPerSecond: Math.min(a.bitsPerSecond, b.bitsPerSecond),
});

export const worstOf = (a: Link, b: Link): Link => ({
  delayMs: Math.max(a.delayMs, b.delayMs),
  bitsPerSecond: Math.min(a.bitsPerSecond, b.bitsPerSecond),
});

export const bestOf = (a: Link, b: Link): Link => ({
  delayMs: Math.min(a.delayMs, b.delayMs),
  bitsPerSecond: Math.max(a.bitsPerSecond, b.bitsPerSecond),
});

/** Whether `path` is at least as short and as wide as `bound`. */
export const keeps = (path: Link, bound: Link): boolean =>
  path.delayMs <= bound.delayMs * SLACK && path.bitsPerSecond >= bound.bitsPerSecond;

const isShorter = (a: Link, b: Link): boolean =>
  a.delayMs * SLACK < b.delayMs || (a.delayMs <= b.delayMs * SLACK && a.bitsPerSecond > b.bitsPerSecond);

/** The shortest path over links to each sibling that they reach; of two as short, the wider. */
export function routesFrom(start: Zone): Map<Zone, Link> {
  const routes = new Map<Zone, Link>([[start, NO_LINK]]);
  const improved: [Zone, Link][] = [[start, NO_LINK]];
  for (const [zone, route] of improved) {
    if (routes.get(zone) !== route) continue;
    for (const [sibling, link] of zone.links ?? []) {
      const longer = inSeries(route, link);
      const known = routes.get(sibling);
      if (known && !isShorter(longer, known)) continue;
      routes.set(sibling, longer);
      improved.push([sibling, longer]);
    }
  }
  return routes;
}

/** All the routes among thousands of linked zones would not fit in memory. */
const MOST_ROUTES_KEPT = 500_000;
let kept = { routes: new WeakMap<Zone, Map<Zone, Link>>(), size: 0 };

function keptRoutesFrom(start: Zone): Map<Zone, Link> {
  let routes = kept.routes.get(start);
  if (routes) return routes;
  routes = routesFrom(start);
  if (kept.size > MOST_ROUTES_KEPT) kept = { routes: new WeakMap(), size: 0 };
  kept.routes.set(start, routes);
  kept.size += routes.size;
  return routes;
}

/** From a zone to its sibling: over links where those join them, and else through their parent. */
export const stepBetween = (a: Zone, b: Zone): Link =>
  (a.links && b.links && keptRoutesFrom(a).get(b)) || inSeries(a.uplink, b.uplink);

/** The path from one zone to another. There is none to travel where one holds the other. */
export function pathBetween(a: Zone, b: Zone): Link {
  const { depth } = commonZone(a, b);
  if (a.depth === depth || b.depth === depth) return NO_LINK;
  let path = stepBetween(ancestorAt(a, depth + 1), ancestorAt(b, depth + 1));
  for (const end of [a, b]) {
    for (let zone = end; zone.parent && zone.depth > depth + 1; zone = zone.parent) path = inSeries(path, zone.uplink);
  }
  return path;
}

/** A zone, and the worst path up to it from those of its hosts that matter. */
export interface Reach {
  zone: Zone;
  reach: Link;
}

export const reachAbove = (children: readonly Reach[]): Link =>
  children.reduce((worst, { zone, reach }) => worstOf(worst, inSeries(reach, zone.uplink)), NO_LINK);

/** The worst path between hosts in different `children`. Only those with links need comparing in pairs. */
export function spanAcross(children: readonly Reach[]): Link {
  const linked = children.filter(({ zone }) => zone.links);
  let span = NO_LINK;
  linked.forEach((a, i) => {
    for (const b of linked.slice(i + 1)) {
      span = worstOf(span, inSeries(inSeries(a.reach, stepBetween(a.zone, b.zone)), b.reach));
    }
  });
  let farthest: Link | undefined;
  for (const child of [...linked, ...children.filter(({ zone }) => !zone.links)]) {
    const reach = inSeries(child.reach, child.zone.uplink);
    if (farthest && !child.zone.links) span = worstOf(span, inSeries(farthest, reach));
    farthest = worstOf(farthest ?? NO_LINK, reach);
  }
  return span;
}
