import { ensure, must } from '../../model/records.ts';
import { inSeries, keeps, NO_LINK, type Reach, stepBetween, worstOf } from './paths.ts';
import { summaryOf } from './summary.ts';
import type { Host, Link, Zone } from './tree.ts';

interface Node extends Reach {
  count: number;
  children: Node[];
  /** What `reach` was before each of its instances came. */
  earlier: Link[];
}

const worse = (a: Link | undefined, b: Link): Link => (a ? worstOf(a, b) : b);

/** The zones that some instances lie in. It answers for all of them at once, in the time of one walk up the tree. */
export class Footprint {
  readonly hosts: Host[] = [];
  readonly #nodes = new Map<Zone, Node>();

  constructor(hosts: readonly Host[] = []) {
    for (const host of hosts) this.add(host);
  }

  countIn(zone: Zone): number {
    return this.#nodes.get(zone)?.count ?? 0;
  }

  /** `before` is a path that leads to the instance, and counts in every path from it. */
  add(host: Host, before: Link = NO_LINK): void {
    this.hosts.push(host);
    let reach = before;
    let opened: Node | undefined;
    for (let zone: Zone | undefined = host; zone; zone = zone.parent) {
      const here = zone;
      const node = ensure(this.#nodes, here, () => ({ zone: here, reach, count: 0, children: [], earlier: [] }));
      if (opened) node.children.push(opened);
      opened = node.count++ === 0 ? node : undefined;
      node.earlier.push(node.reach);
      node.reach = worstOf(node.reach, reach);
      reach = inSeries(reach, zone.uplink);
    }
  }

  /** Takes back the last `add`. */
  pop(): void {
    let closed = false;
    for (let zone: Zone | undefined = this.hosts.pop(); zone; zone = zone.parent) {
      const node = must(this.#nodes.get(zone), 'zone of a footprint');
      if (closed) node.children.pop();
      node.reach = node.earlier.pop() ?? NO_LINK;
      closed = --node.count === 0;
      if (closed) this.#nodes.delete(zone);
    }
  }

  /** The worst path from any of the instances to `host`. */
  farthestFrom(host: Host): Link {
    const outside = lineTo(host).reduce<Link | undefined>((above, zone) => this.#outside(zone, above), undefined);
    return worse(outside, this.#nodes.get(host)?.reach ?? NO_LINK);
  }

  /** The largest zone around `host` in which no host can be within `bound` of all the instances, if there is one. */
  outOfReach(host: Host, bound: Link): Zone | undefined {
    let outside: Link | undefined;
    return lineTo(host).find((zone) => {
      outside = this.#outside(zone, outside);
      return outside && !keeps(inSeries(outside, summaryOf(zone).nearest), bound);
    });
  }

  /** The worst path to `zone` from the instances outside it, given that to its parent. */
  #outside(zone: Zone, toParent: Link | undefined): Link | undefined {
    let worst = toParent && inSeries(toParent, zone.uplink);
    const parent = zone.parent && this.#nodes.get(zone.parent);
    if (!parent) return worst;
    if (!zone.links && !this.#nodes.has(zone)) return worse(worst, inSeries(parent.reach, zone.uplink));
    for (const sibling of parent.children) {
      if (sibling.zone !== zone) worst = worse(worst, inSeries(sibling.reach, stepBetween(sibling.zone, zone)));
    }
    return worst;
  }
}

/** From below the root down to `host`. */
function lineTo(host: Host): Zone[] {
  const line: Zone[] = [];
  for (let zone: Zone = host; zone.parent; zone = zone.parent) line.push(zone);
  return line.reverse();
}

/** The worst path that passes one instance of each stage, in order. It starts anew after a stage that has none. */
export function worstPathAlong(stages: readonly (readonly Host[])[]): Link {
  let [worst, previous] = [NO_LINK, new Footprint()];
  for (const hosts of stages) {
    const stage = new Footprint();
    for (const host of new Set(hosts)) {
      const path = previous.farthestFrom(host);
      stage.add(host, path);
      worst = worstOf(worst, path);
    }
    previous = stage;
  }
  return worst;
}
