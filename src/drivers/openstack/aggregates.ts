import { isWithin, parentAddress } from '../../model/kinds/topology.ts';
import type { CloudZone } from '../../model/openstack.ts';
import { ensure } from '../../model/records.ts';
import { ignoring } from '../../openstack/http.ts';
import type { OpenStackSession } from '../../openstack/session.ts';

interface Aggregate {
  id: number;
  name: string;
  hosts?: string[];
  metadata?: Record<string, string>;
}

/** Keeps a flavor from matching another pool's aggregate of the same address. */
export const POOL_KEY = 'fairslice_pool';

/** The hostnames of each zone and host, from the runner's own zone down. */
function membersOf({ zone, hosts }: CloudZone): Map<string, string[]> {
  const members = new Map<string, string[]>();
  for (const { address, hostname } of hosts) {
    for (let above = address; above !== '' && isWithin(above, zone); above = parentAddress(above))
      ensure(members, above, () => []).push(hostname);
  }
  return members;
}

/**
 * Gives each node of the tree an aggregate, and removes those of nodes that are gone. Only its name makes an aggregate
 * ours, since that is all that it is created with. Returns the hostnames that Nova does not know.
 */
export async function reconcileAggregates(admin: OpenStackSession, tree: CloudZone): Promise<string[]> {
  const prefix = `fairslice/${tree.pool}/`;
  const query = { binary: 'nova-compute' };
  const services = await admin.list<{ host: string }>('compute', '/os-services', 'services', { query });
  const known = new Set(services.map(({ host }) => host));
  const wanted = membersOf({ ...tree, hosts: tree.hosts.filter(({ hostname }) => known.has(hostname)) });
  const isHere = (address: string): boolean =>
    isWithin(address, tree.zone) && !tree.elsewhere.some((zone) => isWithin(address, zone));
  const all = await admin.list<Aggregate>('compute', '/os-aggregates', 'aggregates');
  const ours = all.filter(({ name }) => name.startsWith(prefix) && isHere(name.slice(prefix.length)));
  const existing = new Map(ours.map((aggregate) => [aggregate.name.slice(prefix.length), aggregate]));

  const create = async (name: string): Promise<Aggregate> =>
    (await admin.call<{ aggregate: Aggregate }>('compute', 'POST /os-aggregates', { body: { aggregate: { name } } }))
      .aggregate;
  for (const zone of new Set([...existing.keys(), ...wanted.keys()])) {
    const { id, hosts = [], metadata = {} } = existing.get(zone) ?? (await create(prefix + zone));
    const act = (body: object): Promise<unknown> => admin.call('compute', `POST /os-aggregates/${id}/action`, { body });
    const [has, needs] = [new Set(hosts), new Set(wanted.get(zone))];
    for (const host of has) if (!needs.has(host)) await act({ remove_host: { host } });
    if (needs.size === 0) await admin.call('compute', `DELETE /os-aggregates/${id}`).catch(ignoring(404));
    else if (metadata.zone !== zone || metadata[POOL_KEY] !== tree.pool)
      await act({ set_metadata: { metadata: { zone, [POOL_KEY]: tree.pool } } });
    for (const host of needs) if (!has.has(host)) await act({ add_host: { host } });
  }
  return tree.hosts.map(({ hostname }) => hostname).filter((hostname) => !known.has(hostname));
}
