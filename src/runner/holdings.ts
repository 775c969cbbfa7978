import type { Driver, Survivor } from '../drivers/driver.ts';
import { LIMITS } from '../model/limits.ts';
import type { Holdings, Order } from '../model/runners.ts';
import { instanceId } from '../model/tickets.ts';
import { isActive } from './capacity.ts';
import { idOf } from './journal.ts';
import type { Drivers, LeaseKeeper } from './leases.ts';

// What really runs at a site, against what its journal says.

/** What runs without a lease. One that has a lease at either end of the survey is only starting or ending. */
export async function straysOf(keeper: LeaseKeeper, driver: Driver): Promise<Survivor[]> {
  if (!driver.survey) return [];
  const before = keeper.active();
  const found = await driver.survey();
  const leased = new Set([...before, ...keeper.active()].map(idOf));
  return found.filter(({ instance }) => !leased.has(instance));
}

export async function holdingsOf(keeper: LeaseKeeper, drivers: Drivers): Promise<Holdings> {
  const found = await Promise.all(Object.values(drivers).map((driver) => straysOf(keeper, driver)));
  const strays = new Set(found.flat().map(({ instance }) => instance));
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
  await Promise.all(
    Object.values(drivers).map(async (driver) => {
      for (const stray of await straysOf(keeper, driver)) if (unknown.has(stray.instance)) await stray.kill();
    }),
  );
}
