import { isUnlimited } from '../../../model/kinds/slice.ts';
import { FOREVER, type SliceRecord } from '../../../model/ledger.ts';
import type { Reason } from '../../../model/problems.ts';
import { demandsOf, totalOf } from '../../placement/demand.ts';
import type { PoolState } from '../../pool/state.ts';
import { quotaOf } from '../room/quota.ts';

// An open-ended lease is one that ends at FOREVER.

export const HELD_OPEN_ENDED: Reason = {
  code: 'held-open-ended',
  message: 'open-ended leases hold room that it needs, so it cannot start until one of them is released',
};

/** Only room that is set aside for a project may be held without end: the rest is shared by taking turns. */
export function whyNotUnlimited(
  state: PoolState,
  { project, spec }: Pick<SliceRecord, 'project' | 'spec'>,
): Reason | undefined {
  if (!isUnlimited(spec)) return undefined;
  const settings = state.projects.get(project);
  if (settings?.maxLifetime !== undefined) {
    return { code: 'too-long', message: `asks for no end; ${project} allows at most ${settings.maxLifetime}` };
  }
  const uncovered = Object.entries(totalOf(demandsOf(spec))).flatMap(([resource, amount]) =>
    amount > 0 && quotaOf(settings)[resource] === undefined ? [resource] : [],
  );
  if (uncovered.length === 0) return undefined;
  const message = `an open-ended lease must lie within a quota, and ${project} has none for ${uncovered.join(', ')}`;
  return { code: 'no-quota', message };
}

/** For each runner, the slices with lost instances that no passing of time will prove gone. */
export function strandedIn(state: PoolState): { runner: string; slices: string[] }[] {
  const isStranded = ({ lease, instances }: SliceRecord, runner: string): boolean =>
    (lease?.goneBy ?? 0) >= FOREVER && instances.some((each) => each.runner === runner && each.phase === 'Lost');
  return [...state.runners.keys()].flatMap((runner) => {
    const slices = state.slicesAt(runner).filter((slice) => isStranded(slice, runner));
    return slices.length > 0 ? [{ runner, slices: slices.map(({ project, name }) => `${project}/${name}`) }] : [];
  });
}
