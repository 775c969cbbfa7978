import { LIMITS } from '../../model/limits.ts';
import { compareText, groupBy, mapValues, must } from '../../model/records.ts';
import { type Inventory, noteOn } from '../inventory.ts';
import { distinctNames } from '../names.ts';
import type { Aggregate, Compute, Hypervisor } from './census.ts';
import { hasCpus, type Sizes, sizesOf } from './sizes.ts';
import { byAddress, byHost, byNesting, type Position } from './zones.ts';

/** The driver makes these from a Topology, so they say nothing new. */
const isOurs = ({ name }: Aggregate): boolean => name.startsWith('fairslice/');

function whyLeftOut([node, ...others]: readonly Hypervisor[]): string | undefined {
  if (!node || others.length > 0) return 'several nodes';
  if (node.status === 'disabled') return ['disabled', node.service.disabled_reason].filter(Boolean).join(': ');
  return hasCpus(node) ? undefined : 'no VCPU in Placement';
}

/** Each host's address, in parts. Zones and hosts that are siblings get different names. */
function addressesFor(positions: ReadonlyMap<string, Position>): Map<string, string[]> {
  const addresses = new Map<string, string[]>();
  const visit = (above: string[], entries: [host: string, position: Position][]): void => {
    const below = groupBy(entries, ([, { zones }]) => zones[above.length]);
    const hosts = below.get(undefined) ?? [];
    const zones = [...below].flatMap(([text, inner]) => (text === undefined ? [] : [{ text, inner }]));
    const texts = [...zones.map(({ text }) => text), ...hosts.map(([host, { name = host }]) => name)];
    const names = distinctNames(texts, 'unnamed');
    for (const [i, { inner }] of zones.entries()) visit([...above, must(names[i], 'name')], inner);
    for (const [i, [host]] of hosts.entries()) addresses.set(host, [...above, must(names[zones.length + i], 'name')]);
  };
  visit([], [...positions]);
  return addresses;
}

/** So that `placement.labels` reaches any aggregate, whether or not it is a zone. */
function labelsOf(zone: string, aggregates: readonly Aggregate[]): [string, string][] {
  const plain = aggregates.filter(({ metadata }) => !metadata.availability_zone && !metadata.zone);
  const pairs = aggregates.flatMap(({ metadata: { availability_zone: _, zone: __, ...rest } }) => Object.entries(rest));
  const values = Object.fromEntries(groupBy(pairs, ([key]) => key));
  return Object.entries({
    availability_zone: zone,
    ...Object.fromEntries(plain.map(({ name }) => [`aggregate/${name}`, 'true'])),
    ...mapValues(values, (all) => [...new Set(all.map(([, value]) => value))].join(',')),
  });
}

function levelsFor(depth: number, hasAddresses: boolean): string[] {
  const numbered = (word: string): string[] => Array.from({ length: depth }, (_, i) => (i ? `${word}${i + 1}` : word));
  return hasAddresses ? numbered('zone') : ['az', ...numbered('aggregate')].slice(0, depth);
}

/** The tree is worked out with every host, so that disabling one moves no other. */
export function hostsOf(compute: Compute): Inventory & Pick<Sizes, 'overcommit'> {
  const sorted = [...compute.hypervisors].sort((a, b) =>
    a.service.host.localeCompare(b.service.host, 'en', { numeric: true }),
  );
  const nodes = groupBy(sorted, ({ service }) => service.host);
  const aggregates = compute.aggregates
    .filter((aggregate) => !isOurs(aggregate))
    .map((aggregate) => ({ ...aggregate, hosts: aggregate.hosts.filter((host) => nodes.has(host)) }))
    .sort((a, b) => compareText(a.name, b.name));
  const memberships = byHost(aggregates);
  const zoneOf = (host: string): string =>
    memberships.get(host)?.find(({ metadata }) => metadata.availability_zone)?.metadata.availability_zone ??
    compute.defaultZone;

  const addressed = byAddress(aggregates);
  const rest = [...nodes.keys()].filter((host) => !addressed.positions.has(host));
  const nested = byNesting(aggregates, new Map(rest.map((host) => [host, zoneOf(host)])));
  const positionOf = (host: string): Position =>
    must(addressed.positions.get(host) ?? nested.positions.get(host), 'position');
  const addresses = addressesFor(new Map([...nodes.keys()].map((host) => [host, positionOf(host)])));

  const leftOut = [...nodes].flatMap(([host, own]) => (whyLeftOut(own) ? [`${host} (${whyLeftOut(own)})`] : []));
  const usable = [...nodes.values()].filter((own) => !whyLeftOut(own)).flat();
  const { overcommit, resourcesOf, notes } = sizesOf(usable);
  const [down, overlabelled]: [string[], string[]] = [[], []];
  const hosts = usable.map((node) => {
    const { host } = node.service;
    const address = must(addresses.get(host), 'address');
    const name = must(address.at(-1), 'name');
    const all = labelsOf(zoneOf(host), memberships.get(host) ?? []);
    const labels = all
      .filter((pair) => pair.every((text) => text.length <= LIMITS.addressLength))
      .slice(0, LIMITS.labels);
    if (labels.length < all.length) overlabelled.push(host);
    if (node.state !== 'up') down.push(address.join('.'));
    const described = { resources: resourcesOf(node), labels: Object.fromEntries(labels) };
    return { zones: address.slice(0, -1), host: { name, ...(name !== host && { hostname: host }), ...described } };
  });
  const depth = hosts.reduce((deepest, { zones }) => Math.max(deepest, zones.length), 0);
  return {
    levels: levelsFor(depth, addressed.positions.size > 0),
    hosts,
    overcommit,
    notes: [
      ...noteOn('Hosts that are left out', leftOut),
      ...noteOn('Hosts that are down, which you may want to cordon', down),
      ...addressed.notes,
      ...noteOn('Hosts with no zone address, which go by availability zone', addressed.positions.size > 0 ? rest : []),
      ...nested.notes,
      ...notes,
      ...noteOn('Hosts whose labels were too many or too long to keep them all', overlabelled),
    ],
  };
}
