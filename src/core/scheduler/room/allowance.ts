import { FOREVER, holdsCapacity, type SliceRecord } from '../../../model/ledger.ts';
import type { Reason } from '../../../model/problems.ts';
import { type Amounts, formatAmounts } from '../../../model/quantity.ts';
import { mapValues } from '../../../model/records.ts';
import { addTo, sumOf } from '../../amounts.ts';
import { vacanciesOf } from '../../pool/seats.ts';
import { isGranted, isReplacing } from '../../pool/slices.ts';
import type { PoolState } from '../../pool/state.ts';
import { whyNotUnlimited } from '../leases/open-ended.ts';
import { type Drawn, overQuota, quotaOf, quotasIn } from './quota.ts';

/** No project has this name, so all that it asks for comes from the dynamic part. */
const NO_QUOTA = '';

/** Idle room behind a cordon comes out of the dynamic part, so that a cordon never shrinks what quotas set aside. */
function overDynamicPart(state: PoolState, need: Amounts, drawn: Drawn): Reason | undefined {
  const plain = overQuota(state, NO_QUOTA, need, drawn);
  if (plain || state.cordons.size === 0) return plain;
  const padded = mapValues(need, (amount, resource) => amount && amount + (drawn.cordonedRoom[resource] ?? 0));
  const setsAside = (resource: string): boolean =>
    [...quotasIn(state).values()].some((quota) => (quota[resource] ?? 0) > 0);
  const contested = Object.fromEntries(Object.entries(padded).filter(([resource]) => setsAside(resource)));
  if (!overQuota(state, NO_QUOTA, contested, drawn)) return undefined;
  const message = `needs ${formatAmounts(need)}; cordoned hosts and quotas leave less than that of the pool`;
  return { code: 'cordoned', message };
}

/**
 * Why a slice may not have `need` more now. An instance that awaits its replacement still holds quota, so a project
 * at its limit borrows that much from the dynamic part, until the old instance's room is free.
 */
export function overAllowance(state: PoolState, slice: SliceRecord, need: Amounts, drawn: Drawn): Reason | undefined {
  const growsForEver = isGranted(slice) && slice.lease?.endsAt === FOREVER && !isReplacing(slice);
  const unbacked = growsForEver && whyNotUnlimited(state, slice);
  if (unbacked) return unbacked;
  const quota = quotaOf(state.projects.get(slice.project));
  const vacated = sumOf(vacanciesOf(slice).filter(holdsCapacity));
  const drawing = (loan: Amounts): Reason | undefined => {
    const shared = mapValues(need, (amount, resource) =>
      quota[resource] === undefined ? amount : (loan[resource] ?? 0),
    );
    return (
      overQuota(state, slice.project, addTo({ ...need }, shared, -1), drawn) ?? overDynamicPart(state, shared, drawn)
    );
  };
  const refusal = drawing({});
  return refusal && Object.keys(vacated).length > 0 ? drawing(vacated) : refusal;
}
