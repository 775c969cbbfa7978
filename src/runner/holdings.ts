import type { Survivor } from '../drivers/driver.ts';
import { LIMITS } from '../model/limits.ts';
import type { Holdings, Order } from '../model/runners.ts';
import { instanceId } from '../model/tickets.ts';
import { isActive } from './capacity.ts';
import type { Drivers, LeaseKeeper } from './leases.ts';

// What a runner does for an audit. The caller holds the keeper's lock, so that nothing starts or ends meanwhile.

/** What really runs without a lease in the journal. */
async function straysOf({ leases }: LeaseKeeper, drivers: Drivers): Promise<Survivor[]> {
  const found = await Promise.all(Object.values(drivers).map((driver) => driver.survey?.() ?? []));
  return found.flat().filter(({ instance }) => {
    const lease = leases.get(instance);
    return !lease || !isActive(lease);
  });
}

export async function holdingsOf(keeper: LeaseKeeper, drivers: Drivers): Promise<Holdings> {
  const strays = new Set((await straysOf(keeper, drivers)).map(({ instance }) => instance));
  const holdings: Holdings = { cursor: keeper.identity.cursor, running: [], ending: [], strays: [...strays] };
  const now = keeper.now();
  for (const [id, lease] of keeper.leases)
    holdings[isActive(lease) && !lease.recalled && now < lease.terms.endsAt ? 'running' : 'ending'].push(id);
  if (keeper.leases.size + strays.size > LIMITS.auditedInstances)
    throw new Error(`it has over ${LIMITS.auditedInstances} instances`);
  return holdings;
}

/** A recall of an unknown instance is answered as an end, which frees its room. So whatever runs of it must go first. */
export async function endStrays(keeper: LeaseKeeper, drivers: Drivers, recalls: Order['recalls']): Promise<void> {
  const ids = recalls.map(({ uid, serial }) => instanceId(uid, serial));
  const unknown = new Set(ids.filter((id) => !keeper.leases.get(id)?.terms || keeper.leases.get(id)?.end));
  if (unknown.size === 0) return;
  for (const stray of await straysOf(keeper, drivers)) if (unknown.has(stray.instance)) await stray.kill();
}
