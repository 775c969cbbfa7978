import { driversOf } from '../../model/kinds/image.ts';
import type { SliceSpec } from '../../model/kinds/slice.ts';
import { holdsCapacity, type SliceRecord } from '../../model/ledger.ts';
import type { Reason } from '../../model/problems.ts';
import { formatTime, parseTime } from '../../model/quantity.ts';
import { own } from '../../model/records.ts';
import { type Demand, demandsOf, totalOf, unknownPlaces } from '../placement/demand.ts';
import type { Ground } from '../placement/group.ts';
import { type Placement, place } from '../placement/place.ts';
import { whyNot } from '../placement/refusal.ts';
import { cordonOver } from '../pool/cordons.ts';
import type { Draft } from '../pool/draft.ts';
import { seatedOf } from '../pool/seats.ts';
import { overAllowance } from './allowance.ts';
import { whyCordoned } from './closed.ts';
import { undeclared } from './launches.ts';
import { overQuota } from './quota.ts';

// Whether a slice fits: ever, and now.

function wholeDemands({ images }: Draft, spec: SliceSpec): Demand[] {
  return demandsOf(spec).map((demand) => {
    const image = images.get(own(spec.groups, demand.group)?.image ?? '');
    return { ...demand, drivers: image && driversOf(image) };
  });
}

/** What a slice still lacks. */
function openDemands(draft: Draft, slice: SliceRecord): Demand[] {
  return wholeDemands(draft, slice.spec).map((demand) => {
    const members = seatedOf(slice, demand.group);
    const standing = members.filter(holdsCapacity).flatMap(({ host }) => draft.state.tree.host(host) ?? []);
    return { ...demand, count: Math.max(0, demand.count - members.length), standing };
  });
}

export function durationOf({ state }: Draft, { project, spec }: Pick<SliceRecord, 'project' | 'spec'>): number {
  return parseTime(spec.duration ?? state.projects.get(project)?.maxLifetime ?? '1h');
}

export function lifetimeOf({ state }: Draft, project: string): number {
  const { maxLifetime } = state.projects.get(project) ?? {};
  return maxLifetime === undefined ? Number.POSITIVE_INFINITY : parseTime(maxLifetime);
}

/** Why a slice breaks a rule of its project, or names something that does not exist. */
export function whyBarred(draft: Draft, slice: Pick<SliceRecord, 'project' | 'spec'>): Reason | undefined {
  const project = draft.state.projects.get(slice.project);
  if (!project) return { code: 'unknown-project', message: `there is no project ${slice.project} in this pool` };
  const [unknown] = [...unknownPlaces(slice.spec, draft.state.tree), ...undeclared(slice.spec, draft.images)];
  if (unknown) return { code: 'unknown-name', message: unknown.message };
  const durationMs = durationOf(draft, slice);
  if (durationMs <= lifetimeOf(draft, slice.project)) return undefined;
  return {
    code: 'too-long',
    message: `asks for ${formatTime(durationMs)}; ${slice.project} allows at most ${project.maxLifetime}`,
  };
}

/** Why a slice would not fit its pool or its quota even with nothing else running. */
export function whyNever(draft: Draft, { project, spec }: Pick<SliceRecord, 'project' | 'spec'>): Reason | undefined {
  const demands = wholeDemands(draft, spec);
  const ground: Ground = { room: draft.state.layout.empty, open: () => true };
  const cause = place(demands, ground)
    ? overQuota(draft.state, project, totalOf(demands), 'ever')
    : whyNot(demands, ground)[0];
  if (!cause) return undefined;
  const code = cause.code === 'over-quota' ? 'exceeds-quota' : 'never-fits';
  return { code, message: `found no place even on an idle pool: ${cause.message}` };
}

const groundOf = ({ state }: Draft, avoid: readonly string[] = []): Ground => ({
  room: state.layout.free,
  open: (host) =>
    state.runnerOf(host) !== undefined && !cordonOver(state.cordons, host) && !avoid.includes(host.address),
});

/** Hosts for what the slice lacks, if its quota and the pool have room now. */
export function fitNow(draft: Draft, slice: SliceRecord): Placement | undefined {
  const demands = openDemands(draft, slice);
  if (overAllowance(draft.state, slice, totalOf(demands))) return undefined;
  const elsewhere = slice.avoid.length > 0 ? place(demands, groundOf(draft, slice.avoid)) : undefined;
  return elsewhere ?? place(demands, groundOf(draft));
}

/** Why `fitNow` found nothing. */
export function whyWaiting(draft: Draft, slice: SliceRecord): Reason {
  const demands = openDemands(draft, slice);
  return (
    overAllowance(draft.state, slice, totalOf(demands)) ??
    whyCordoned(draft.state, demands) ??
    whyNot(demands, groundOf(draft))[0]
  );
}
