import { countOf, minCountOf } from '../../../model/kinds/slice.ts';
import type { InstanceRecord, SliceRecord } from '../../../model/ledger.ts';
import type { Reason } from '../../../model/problems.ts';
import { own, sum } from '../../../model/records.ts';
import type { Placement } from '../../placement/place.ts';
import { floorsOf, grantedOf, isPartial, isToppingUp, sized } from '../../pool/partial.ts';
import { isWaiting } from '../../pool/slices.ts';
import type { ZoneTree } from '../../zones/tree.ts';
import { breachOf } from '../leases/breach.ts';

/**
 * The largest grant that `fit` finds hosts for. Each size is put to it as an all-or-nothing slice, so quotas,
 * rules and reservations bind as they do any other. Groups take the room beyond their minimum in their order.
 */
export function asManyAsFit(
  slice: SliceRecord,
  fit: (slice: SliceRecord) => Placement | undefined,
): Placement | undefined {
  if (!isPartial(slice.spec)) return fit(slice);
  const counts = floorsOf(slice);
  let best = isToppingUp(slice) ? undefined : fit(sized(slice, counts));
  if (!best && !isToppingUp(slice)) return undefined;
  for (const [name, group] of Object.entries(slice.spec.groups)) {
    let [fits, most] = [counts[name] ?? 0, countOf(group)];
    // One more is tried first: on a full pool, that is the only search.
    for (let count = fits + 1; fits < most; count = Math.ceil((fits + most) / 2)) {
      const found = fit(sized(slice, { ...counts, [name]: count }));
      if (found) [fits, best] = [count, found];
      else most = count - 1;
    }
    counts[name] = fits;
  }
  return best;
}

/** Whether the instances that are left meet the minimum of each group that loses some, and the slice's rules. */
export function canDoWithout(slice: SliceRecord, failed: readonly InstanceRecord[], tree: ZoneTree): boolean {
  const serials = new Set(failed.map(({ serial }) => serial));
  const rest = { ...slice, instances: slice.instances.filter(({ serial }) => !serials.has(serial)) };
  const isMet = (name: string): boolean => grantedOf(rest, name) >= minCountOf(own(slice.spec.groups, name) ?? {});
  if (!isPartial(slice.spec) || ![...new Set(failed.map(({ group }) => group))].every(isMet)) return false;
  return breachOf(sized(rest, floorsOf(rest)), tree) === undefined;
}

export function whyPartial(slice: SliceRecord): Reason | undefined {
  if (!isPartial(slice.spec)) return undefined;
  const groups = Object.entries(slice.spec.groups);
  const has = sum(groups.map(([name]) => grantedOf(slice, name)));
  const asked = sum(groups.map(([, group]) => countOf(group)));
  if (has >= asked) return undefined;
  const rest = isWaiting(slice) ? 'follow as room appears' : 'were refused too often; change the slice to try again';
  return { code: 'partial', message: `it has ${has} of ${asked} instances; the rest ${rest}` };
}
