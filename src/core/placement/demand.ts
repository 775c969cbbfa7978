import type { DriverName } from '../../model/fields.ts';
import { countOf, type PlacementSpec, type SlicePlacementSpec, type SliceSpec } from '../../model/kinds/slice.ts';
import { listChoices, type Path, type Problem } from '../../model/problems.ts';
import { type Amounts, parseAmounts } from '../../model/quantity.ts';
import { cached, own } from '../../model/records.ts';
import { addTo } from '../amounts.ts';
import type { Host, ZoneTree } from '../zones/tree.ts';

/** What one group asks of placement. */
export interface Demand {
  group: string;
  /** Instances to place, beside those on `standing`. */
  count: number;
  amounts: Amounts;
  rules: PlacementSpec;
  /** The rules of its slice as a whole, the same for each of the slice's groups. */
  slice?: SlicePlacementSpec;
  /** The hosts of the group's instances that are already there. */
  standing: readonly Host[];
  /** The drivers that can start its image. Without an image, any host will do. */
  drivers?: readonly DriverName[];
}

export const demandsOf = cached((spec: SliceSpec): readonly Demand[] =>
  Object.entries(spec.groups).map(([group, groupSpec]) => ({
    group,
    count: countOf(groupSpec),
    amounts: parseAmounts(groupSpec.resources ?? { cpu: 1 }),
    rules: groupSpec.placement ?? {},
    slice: spec.placement,
    standing: [],
  })),
);

export const totalOf = (demands: readonly Demand[]): Amounts =>
  demands.reduce((total, { amounts, count }) => addTo(total, amounts, count), {});

export const hasLabels = (host: Host, { labels }: PlacementSpec): boolean =>
  !labels || Object.entries(labels).every(([key, value]) => own(host.labels, key) === value);

export const canStart = (host: Host, { drivers }: Demand): boolean => drivers?.includes(host.driver) ?? true;

/** Zones and levels that a slice names and its pool lacks. Paths start at the slice's spec. */
export function unknownPlaces(spec: SliceSpec, tree: ZoneTree): Problem[] {
  const problems: Problem[] = [];
  const checkLevels = (at: Path, levels: Record<string, string | undefined>): void => {
    for (const [rule, level] of Object.entries(levels)) {
      if (level === undefined || tree.levels.includes(level)) continue;
      problems.push({ path: [...at, rule], message: `unknown level "${level}" (${listChoices(tree.levels)})` });
    }
  };
  for (const [group, { placement = {} }] of Object.entries(spec.groups)) {
    const at = ['groups', group, 'placement'];
    const { within, spread, balance, together } = placement;
    within?.forEach((zone, i) => {
      if (!tree.zone(zone)) problems.push({ path: [...at, 'within', i], message: unknownZone(zone, tree) });
    });
    checkLevels(at, { spread, balance, together });
  }
  spec.placement?.between?.forEach(({ apart, together }, i) => {
    checkLevels(['placement', 'between', i], { apart, together });
  });
  return problems;
}

export function unknownZone(address: string, tree: ZoneTree): string {
  const steps = address.split('.');
  const nearest = steps.map((_, i) => tree.zone(steps.slice(0, i).join('.'))).findLast((zone) => zone?.children.length);
  return `unknown zone "${address}" (${listChoices((nearest?.children ?? []).map((zone) => zone.address))})`;
}
