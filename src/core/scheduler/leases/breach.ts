import type { SliceRecord } from '../../../model/ledger.ts';
import { mapValues } from '../../../model/records.ts';
import { unknownPlaces } from '../../placement/demand.ts';
import { judge, type Verdict } from '../../placement/judge.ts';
import { formatFigure } from '../../placement/rules.ts';
import { occupantsOf } from '../../pool/seats.ts';
import type { ZoneTree } from '../../zones/tree.ts';

function describe({ groups, rule, asked, found }: Verdict): string {
  const figure = found === undefined ? undefined : formatFigure(rule, found);
  return `${groups.join(', ')}: ${rule} ${asked} no longer holds${figure ? `; it is now ${figure}` : ''}`;
}

/** The rules that a granted slice's hosts do not meet in this tree. An instance that has exited still counts, as it was placed. */
export function breachOf(slice: SliceRecord, tree: ZoneTree): string | undefined {
  const { spec } = slice;
  if (slice.phase === 'Queued') return undefined;
  if (!spec.placement && !Object.values(spec.groups).some(({ placement }) => placement)) return undefined;
  // A zone that is gone held none of its instances, and so matters no more.
  const level = unknownPlaces(spec, tree).find(({ path }) => !path.includes('within'));
  if (level) return `its rules cannot be judged: ${level.message}`;
  const hosts = mapValues(spec.groups, (_, group) => occupantsOf(slice, group).map(({ host }) => tree.host(host)));
  const present = new Map(Object.entries(hosts).map(([group, all]) => [group, all.flatMap((host) => host ?? [])]));
  const isWhole = (group: string): boolean => present.get(group)?.length === hosts[group]?.length;
  const broken = judge(spec, present, tree).filter(
    ({ met, rule, groups }) => !met && (groups.every(isWhole) || (rule !== 'minAvailability' && rule !== 'balance')),
  );
  return broken.length > 0 ? broken.slice(0, 3).map(describe).join('. ') : undefined;
}
