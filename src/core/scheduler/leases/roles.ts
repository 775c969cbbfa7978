import { holdsCapacity, type InstanceRecord, type SliceRecord } from '../../../model/ledger.ts';
import { isGranted } from '../../pool/slices.ts';

// Who is active. A promotion names one candidacy, which its runner ends before it stops acting on it or when it has
// been out of touch for most of `failoverMs`. So a role is free once the runner says so, or has been silent for all of it.

export const isReady = ({ phase, candidacy, cutOff }: InstanceRecord): boolean =>
  phase === 'Running' && candidacy !== undefined && !cutOff;

/** A recalled instance keeps its role until its runner has stood it down. */
const keepsRole = (instance: InstanceRecord): boolean =>
  instance.promotion?.candidacy === instance.candidacy && holdsCapacity(instance) && !instance.cutOff;

/** Lower goes first: an active one that only lost touch for a while, and last one that is leaving or has just restarted. */
function preference({ promotion, restarts = 0, leaving }: InstanceRecord): number {
  if (promotion) return promotion.restarts === restarts ? 0 : 3;
  return leaving === undefined ? 1 : 2;
}

/** Takes away the roles that have lapsed, and fills them from the ready instances. Nobody is demoted to make way. */
export function elect(slice: SliceRecord, seq: number): SliceRecord {
  const { lease } = slice;
  if (lease?.failoverMs === undefined) return slice;
  let { term = 0 } = slice;
  const changed = new Map<InstanceRecord, InstanceRecord['promotion']>();
  for (const [group, { active = 0 }] of Object.entries(slice.spec.groups)) {
    const instances = slice.instances.filter((instance) => instance.group === group);
    const holders = new Set(instances.filter((instance) => instance.promotion && keepsRole(instance)));
    for (const instance of instances)
      if (instance.promotion && !holders.has(instance)) changed.set(instance, undefined);
    const candidates = instances
      .filter((instance) => isGranted(slice) && isReady(instance) && !holders.has(instance))
      .sort((a, b) => preference(a) - preference(b) || a.index - b.index);
    for (const instance of candidates.slice(0, Math.max(0, active - holders.size))) {
      const { candidacy = '', restarts = 0 } = instance;
      changed.set(instance, { term: ++term, candidacy, restarts });
    }
  }
  if (changed.size === 0) return slice;
  const instances = slice.instances.map((each) =>
    changed.has(each) ? { ...each, promotion: changed.get(each) } : each,
  );
  // Roles travel in the tickets.
  return { ...slice, term, instances, lease: isGranted(slice) ? { ...lease, ticketedIn: seq } : lease };
}
