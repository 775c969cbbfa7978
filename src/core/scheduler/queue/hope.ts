import type { SliceRecord } from '../../../model/ledger.ts';
import { demandsOf } from '../../placement/demand.ts';
import type { Draft } from '../../pool/draft.ts';
import { mayDraw } from '../room/fit.ts';

const anyHost = (): boolean => true;

/** A quick look, which a cycle takes at every line. Where it says no, no search would find room. */
export function mightFit(draft: Draft, slice: SliceRecord): boolean {
  const { layout, tree, bestEffort } = draft.state;
  const hasHosts =
    slice.phase !== 'Queued' ||
    bestEffort.size > 0 ||
    demandsOf(slice.spec).every(({ amounts }) =>
      layout.free.firstFit(0, tree.hosts.length, { amounts, times: 1, suits: anyHost }),
    );
  return hasHosts && mayDraw(draft, slice, draft.state);
}
