import type { Evidence } from '../../model/attestation.ts';
import type { PlacementSpec, SliceSpec } from '../../model/kinds/slice.ts';
import { childAddress, type HostSpec, type TopologySpec, type ZoneSpec } from '../../model/kinds/topology.ts';
import { holdsCapacity, type SliceRecord } from '../../model/ledger.ts';
import { formatInstant } from '../../model/quantity.ts';
import { ensure, groupBy, mapValues, must, own } from '../../model/records.ts';
import { seatedOf, vacanciesOf } from '../pool/seats.ts';
import { keeps, routesFrom } from '../zones/paths.ts';
import { isHost, type Link, type Zone, type ZoneTree } from '../zones/tree.ts';

// What a tenant is shown of a pool: enough to work out each of its rules again, and nothing else.

type Instances = Evidence['instances'];

/** Stands in `within` where none of its zones holds an instance. */
const ELSEWHERE = 'elsewhere';

const quantitiesOf = ({ delayMs, bitsPerSecond }: Link): Pick<ZoneSpec, 'delay' | 'bandwidth'> => ({
  delay: delayMs > 0 ? `${delayMs}ms` : undefined,
  bandwidth: Number.isFinite(bitsPerSecond) ? `${bitsPerSecond}bps` : undefined,
});

/** The links on the shortest ways between any two of `siblings`. Leaving out the others changes no such way. */
function linksAmong(siblings: readonly Zone[]): Map<Link, [Zone, Zone]> {
  const used = new Map<Link, [Zone, Zone]>();
  siblings.slice(0, -1).forEach((start, i) => {
    const routes = routesFrom(start);
    const onTheWay = new Set(siblings.slice(i + 1));
    for (const zone of onTheWay) {
      const route = routes.get(zone);
      if (!route || zone === start) continue;
      for (const [before, link] of zone.links ?? []) {
        const delayMs = must(routes.get(before), 'route').delayMs + link.delayMs;
        if (!keeps({ ...route, delayMs }, route)) continue;
        used.set(link, [before, zone]);
        onTheWay.add(before);
      }
    }
  });
  return used;
}

/**
 * A copy of some branches of a tree. Its zones and hosts are numbered in the order in which they are added, so a
 * pseudonym says nothing of the real name, and the same one in another copy may be anything.
 */
class Excerpt {
  readonly spec: TopologySpec;
  readonly #copies = new Map<Zone, { address: string; copy: TopologySpec | ZoneSpec }>();
  readonly #counts = { zone: 0, host: 0 };

  constructor(tree: ZoneTree) {
    this.spec = { levels: tree.levels.slice(0, -1) };
    this.#copies.set(tree.root, { address: '', copy: this.spec });
  }

  get zones(): Zone[] {
    return [...this.#copies.keys()].filter(({ parent }) => parent);
  }

  addressOf(zone: Zone): string {
    return this.#add(zone).address;
  }

  show(zone: Zone, fields: Partial<HostSpec>): void {
    Object.assign(this.#add(zone).copy, fields);
  }

  #add(zone: Zone): { address: string; copy: TopologySpec | ZoneSpec } {
    return ensure(this.#copies, zone, () => {
      const above = this.#add(must(zone.parent, 'parent'));
      const kind = isHost(zone) ? 'host' : 'zone';
      const copy = { name: `${kind}_${++this.#counts[kind]}` };
      if (kind === 'host') {
        above.copy.hosts ??= [];
        above.copy.hosts.push(Object.assign(copy, { resources: {} }));
      } else {
        above.copy.zones ??= [];
        above.copy.zones.push(copy);
      }
      return { address: childAddress(above.address, copy.name), copy };
    });
  }
}

function showPaths(excerpt: Excerpt, zones: readonly Zone[]): void {
  for (const zone of zones) excerpt.show(zone, quantitiesOf(zone.uplink));
  const families = groupBy(
    zones.filter(({ links }) => links),
    ({ parent }) => parent,
  );
  const links = [...families.values()].flatMap((siblings) => {
    // Each end of a link has an object of its own, so one link can be found twice.
    const found = [...linksAmong(siblings)].map(([link, ends]) => ({
      between: ends.map((end) => excerpt.addressOf(end)).sort(),
      ...quantitiesOf(link),
    }));
    return [...new Map(found.map((link) => [JSON.stringify(link), link])).values()];
  });
  if (links.length > 0) excerpt.spec.links = links;
}

/** A slice's rules, and where its instances are, under pseudonyms. */
export function disclose(
  spec: SliceSpec,
  instances: Instances,
  tree: ZoneTree,
): Pick<Evidence, 'rules' | 'topology' | 'instances'> {
  const excerpt = new Excerpt(tree);
  const hostAt = (address: string): Zone => must(tree.host(address), `host ${address}`);
  const shown = instances.map(({ group, index, host }) => ({ group, index, host: excerpt.addressOf(hostAt(host)) }));
  const { zones } = excerpt;

  const ofGroups = Object.values(spec.groups).flatMap(({ placement }) => placement ?? []);
  const all: PlacementSpec[] = [...ofGroups, ...(spec.placement?.between ?? []), ...(spec.placement?.chains ?? [])];
  if (all.some(({ maxDelay, minBandwidth }) => (maxDelay ?? minBandwidth) !== undefined)) showPaths(excerpt, zones);
  if (all.some(({ minAvailability }) => minAvailability !== undefined)) {
    for (const zone of zones) if (zone.availability < 1) excerpt.show(zone, { availability: zone.availability });
  }
  // A label's value is shown only where the tenant has named it: another could be anything.
  const asked = ofGroups.flatMap(({ labels }) => Object.entries(labels ?? {}));
  for (const host of asked.length > 0 ? zones.filter(isHost) : []) {
    const labels = asked.filter(([key, value]) => own(host.labels, key) === value);
    if (labels.length > 0) excerpt.show(host, { labels: Object.fromEntries(labels) });
  }

  const pseudonymsOf = (within: readonly string[]): string[] => {
    const named = new Set(within);
    const held = zones.filter(({ address }) => named.has(address)).map((zone) => excerpt.addressOf(zone));
    return held.length > 0 ? held : [ELSEWHERE];
  };
  const groups = mapValues(spec.groups, ({ count, placement }) => ({
    count,
    placement: placement?.within ? { ...placement, within: pseudonymsOf(placement.within) } : placement,
  }));
  return { rules: { groups, placement: spec.placement }, topology: excerpt.spec, instances: shown };
}

/** The evidence of a grant that adds instances to a slice, which is as it was before. */
export function evidenceOf(slice: SliceRecord, added: Instances, tree: ZoneTree, now: number): Evidence {
  const standing = Object.keys(slice.spec.groups).flatMap((group) => seatedOf(slice, group).filter(holdsCapacity));
  const later = vacanciesOf(slice).length > 0 ? 'replacement' : 'growth';
  return {
    at: formatInstant(now),
    cause: slice.phase === 'Queued' ? 'grant' : later,
    attempt: slice.attempt,
    serial: slice.nextSerial,
    ...disclose(slice.spec, [...standing, ...added], tree),
  };
}
