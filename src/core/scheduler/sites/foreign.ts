import { isWithin } from '../../../model/kinds/topology.ts';
import type { Foreign } from '../../../model/openstack.ts';
import { ensure, mapValues } from '../../../model/records.ts';
import { addTo } from '../../amounts.ts';
import type { ZoneTree } from '../../zones/tree.ts';

/**
 * What counts of a runner's report: only its own zone, and no more than each host has, or one that Nova overcommits
 * would use up the shares of others.
 */
export function foreignWithin(reported: readonly Foreign[], zone: string, tree: ZoneTree): Foreign[] | undefined {
  const left = new Map<string, Record<string, number>>();
  const counted = reported.flatMap((each) => {
    const host = isWithin(each.host, zone) ? tree.host(each.host) : undefined;
    if (host?.driver !== 'openstack') return [];
    const room = ensure(left, each.host, () => ({ ...host.capacity }));
    const amounts = mapValues(room, (free, resource) => Math.min(free, each.amounts[resource] ?? 0));
    addTo(room, amounts, -1);
    return [{ ...each, amounts }];
  });
  return counted.length > 0 ? counted : undefined;
}
