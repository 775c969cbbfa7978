import { countOf, type GroupSpec, minCountOf } from '../../model/kinds/slice.ts';
import { type InstanceRecord, isWanted, type SliceRecord } from '../../model/ledger.ts';
import { cached, mapValues, own } from '../../model/records.ts';
import { seatedOf } from './seats.ts';

// A group with `minCount` needs that many instances, and would like `count`.

export const isPartial = cached((spec: SliceRecord['spec']): boolean =>
  Object.values(spec.groups).some((group) => minCountOf(group) < countOf(group)),
);

/** Whether it has all that it needs, so that whatever it waits for is extra. */
export const isToppingUp = (slice: SliceRecord): boolean =>
  slice.phase !== 'Queued' &&
  isPartial(slice.spec) &&
  Object.entries(slice.spec.groups).every(([name, group]) => seatedOf(slice, name).length >= minCountOf(group));

/** An instance that will never start, in a group that does without it. */
export const isForgone = ({ spec }: SliceRecord, instance: InstanceRecord): boolean =>
  instance.startedAt === undefined && !isWanted(instance) && own(spec.groups, instance.group)?.minCount !== undefined;

/** How many instances a group has been granted, and has not lost or done without. */
export const grantedOf = (slice: SliceRecord, group: string): number =>
  seatedOf(slice, group).filter((instance) => !isForgone(slice, instance)).length;

/** The slice as if it asked for exactly these counts, all or nothing. It is for asking, and is never saved. */
export function sized(slice: SliceRecord, counts: Readonly<Record<string, number>>): SliceRecord {
  const resize = (group: GroupSpec, name: string): GroupSpec => ({
    ...group,
    count: counts[name],
    minCount: undefined,
  });
  return { ...slice, spec: { ...slice.spec, groups: mapValues(slice.spec.groups, resize) } };
}

/** The fewest instances that each group would have after a grant. */
export const floorsOf = (slice: SliceRecord): Record<string, number> =>
  mapValues(slice.spec.groups, (group, name) => Math.max(minCountOf(group), seatedOf(slice, name).length));

/** The smallest grants that are of use to a slice: one that meets its minimum or, after that, one more in any group. */
export const smallestOf = cached((slice: SliceRecord): SliceRecord[] => {
  if (!isPartial(slice.spec)) return [slice];
  const floors = floorsOf(slice);
  const steps = Object.entries(floors)
    .filter(([name, floor]) => isToppingUp(slice) && floor < countOf(own(slice.spec.groups, name) ?? {}))
    .map(([name, floor]) => sized(slice, { ...floors, [name]: floor + 1 }));
  return steps.length > 0 ? steps : [sized(slice, floors)];
});

export const leastOf = (slice: SliceRecord): SliceRecord =>
  isPartial(slice.spec) ? (smallestOf(slice)[0] ?? slice) : slice;
