import { DEFAULT_DEPTH } from '../../model/delegation.ts';
import type { SliceRecord } from '../../model/ledger.ts';
import type { TicketSet } from '../../model/tickets.ts';
import { wholeOf } from './remainder.ts';

/** A root ticket states what was granted, however much of that has gone to parts since. */
export function asGranted(slice: SliceRecord): SliceRecord {
  if (!slice.delegated) return slice;
  return { ...slice, instances: slice.instances.map((each) => ({ ...each, amounts: wholeOf(slice, each.group) })) };
}

/** A root names its holder. The tickets of a redeemed part bring the site all that the redeemer presented. */
export function delegationClaims({ spec, part }: SliceRecord): Pick<TicketSet, 'holder' | 'cnf' | 'depth' | 'chain'> {
  if (part) return { chain: part.presented };
  if (!spec.holder) return {};
  const { name, key, depth = DEFAULT_DEPTH } = spec.holder;
  return { holder: name, cnf: { jwk: key }, depth };
}
