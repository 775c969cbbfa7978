import { createHash } from 'node:crypto';
import { canonical } from '../../model/records.ts';
import { ignoring } from '../../openstack/http.ts';
import type { OpenStackSession } from '../../openstack/session.ts';
import { POOL_KEY } from './aggregates.ts';
import type { Size } from './servers.ts';

export interface Flavor extends Size {
  extraSpecs?: Record<string, string>;
}

export interface Target {
  pool: string;
  zone: string;
  projectId: string;
}

/**
 * The id of a private flavor that keeps servers in a zone, made when first needed. A project is let in last, so one
 * that it may use is whole.
 */
export async function flavorFor(admin: OpenStackSession, flavor: Flavor, target: Target): Promise<string> {
  const { vcpus, ram, disk, ephemeral = 0, swap = 0, extraSpecs } = flavor;
  const { pool, zone, projectId } = target;
  const size = { vcpus, ram, disk, swap: Number(swap), 'OS-FLV-EXT-DATA:ephemeral': ephemeral };
  const specs = { ...extraSpecs, zone, [`aggregate_instance_extra_specs:${POOL_KEY}`]: pool };
  const digest = createHash('sha256').update(canonical([size, specs]));
  const id = `fairslice-${digest.digest('hex').slice(0, 20)}`;
  const access = await admin
    .list<{ tenant_id: string }>('compute', `/flavors/${id}/os-flavor-access`, 'flavor_access')
    .catch(ignoring(404));
  if (access?.some(({ tenant_id }) => tenant_id === projectId)) return id;

  // A conflict means that another start is making the same one.
  const post = (path: string, body: object): Promise<unknown> =>
    admin.call('compute', `POST /flavors${path}`, { body }).catch(ignoring(409));
  const description = `${zone} of Fairslice's pool ${pool}`;
  if (!access) await post('', { flavor: { id, name: id, description, ...size, 'os-flavor-access:is_public': false } });
  await admin.call('compute', `POST /flavors/${id}/os-extra_specs`, { body: { extra_specs: specs } });
  await post(`/${id}/action`, { addTenantAccess: { tenant: projectId } });
  return id;
}
