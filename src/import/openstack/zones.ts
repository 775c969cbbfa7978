import { parentAddress } from '../../model/kinds/topology.ts';
import { compareText, ensure, groupBy } from '../../model/records.ts';
import { noteOn } from '../inventory.ts';
import { nameLike } from '../names.ts';
import type { Aggregate } from './census.ts';

// Aggregates are any sets of hosts, and zones must nest. This finds the tree in them.

/** In the cloud's words, which need not be names. */
export interface Position {
  zones: string[];
  /** The last part of the host's own address, where it has one. */
  name?: string;
}

interface Found {
  positions: Map<string, Position>;
  notes: string[];
}

export function byHost(aggregates: readonly Aggregate[]): Map<string, Aggregate[]> {
  const memberships = new Map<string, Aggregate[]>();
  for (const each of aggregates) for (const host of each.hosts) ensure(memberships, host, () => []).push(each);
  return memberships;
}

const depthOf = (address: string): number => address.split('.').length;

/** As Nova's filter reads them: a value may list several. */
const addressesOf = ({ metadata }: Aggregate): string[] =>
  (metadata.zone ?? '').split(',').flatMap((address) => address.trim() || []);

/** Hosts that have `zone` metadata keep the deepest address that it gives them. */
export function byAddress(aggregates: readonly Aggregate[]): Found {
  const torn: string[] = [];
  const chosen = [...byHost(aggregates)].flatMap(([host, own]) => {
    const addresses = [...new Set(own.flatMap(addressesOf))];
    const [address, ...others] = addresses.sort((a, b) => depthOf(b) - depthOf(a) || compareText(a, b));
    if (address === undefined) return [];
    const rivals = others.filter((other) => !`${address}.`.startsWith(`${other}.`));
    if (rivals.length > 0) torn.push(`${host} (in ${address}, not ${rivals.join(' or ')})`);
    return [{ host, address }];
  });

  const inner = new Set<string>();
  for (const { address } of chosen) for (let at = parentAddress(address); at; at = parentAddress(at)) inner.add(at);
  const leaves = groupBy(
    chosen.filter(({ address }) => !inner.has(address)),
    ({ address }) => address,
  );
  // A rack that happens to hold one host is told from a host's own address by the other racks.
  const rackDepths = new Set([...leaves].flatMap(([address, hosts]) => (hosts.length > 1 ? [depthOf(address)] : [])));
  const positionOf = (host: string, address: string): Position => {
    const parts = address.split('.');
    const isNamesake = [nameLike(host), host.split('.')[0]].includes(parts.at(-1));
    const isOwn =
      leaves.get(address)?.length === 1 && (isNamesake || (parts.length > 1 && !rackDepths.has(parts.length)));
    return isOwn ? { zones: parts.slice(0, -1), name: parts.at(-1) } : { zones: parts };
  };
  return {
    positions: new Map(chosen.map(({ host, address }) => [host, positionOf(host, address)])),
    notes: noteOn('Hosts with zone addresses that do not nest', torn.sort()),
  };
}

/** For each aggregate, those that share hosts with it and neither hold it nor lie strictly within it. */
function clashesAmong(aggregates: readonly Aggregate[]): Map<Aggregate, Aggregate[]> {
  const memberships = byHost(aggregates);
  return new Map(
    aggregates.map((one) => {
      const shared = groupBy(
        one.hosts.flatMap((host) => memberships.get(host) ?? []),
        (other) => other,
      );
      const nests = (other: Aggregate, common: number): boolean =>
        (common === one.hosts.length) !== (common === other.hosts.length);
      return [
        one,
        [...shared].flatMap(([other, { length }]) => (other === one || nests(other, length) ? [] : [other])),
      ];
    }),
  );
}

/** Puts the hosts of `zoneOf` in their availability zones, and below those in the aggregates that nest. */
export function byNesting(aggregates: readonly Aggregate[], zoneOf: ReadonlyMap<string, string>): Found {
  const plain = aggregates.filter(
    ({ hosts, metadata }) => !metadata.availability_zone && !metadata.zone && hosts.some((host) => zoneOf.has(host)),
  );
  const candidates = plain.filter(({ hosts }) => new Set(hosts.map((host) => zoneOf.get(host))).size === 1);
  const clashes = clashesAmong(candidates);
  // A set such as "ssd" cuts across many racks and has metadata, while each rack clashes with that one alone.
  const count = (aggregate: Aggregate): number => clashes.get(aggregate)?.length ?? 0;
  const traits = ({ metadata }: Aggregate): number => Object.keys(metadata).length;
  const kept = new Set<Aggregate>();
  for (const aggregate of candidates.sort((a, b) => count(a) - count(b) || traits(a) - traits(b)))
    if (!clashes.get(aggregate)?.some((other) => kept.has(other))) kept.add(aggregate);

  const positions = new Map([...zoneOf].map(([host, zone]): [string, Position] => [host, { zones: [zone] }]));
  for (const { name, hosts } of [...kept].sort((a, b) => b.hosts.length - a.hosts.length))
    for (const host of hosts) positions.get(host)?.zones.push(name);
  const others = plain.filter((aggregate) => !kept.has(aggregate)).map(({ name }) => name);
  return { positions, notes: noteOn('Aggregates that do not nest with the others, and so are only labels', others) };
}
