import { driversOf } from '../../model/kinds/image.ts';
import type { SliceSpec } from '../../model/kinds/slice.ts';
import { holdsCapacity, type SliceRecord } from '../../model/ledger.ts';
import type { Reason } from '../../model/problems.ts';
import { type Amounts, formatInstant, formatTime, parseTime } from '../../model/quantity.ts';
import { cached, mapValues, own, sum } from '../../model/records.ts';
import type { Holding } from '../fair-share/usage.ts';
import { canStart, type Demand, demandsOf, hasLabels, totalOf, unknownPlaces } from '../placement/demand.ts';
import type { Ground } from '../placement/group.ts';
import { attempt, type Placement, place } from '../placement/place.ts';
import { whyNot } from '../placement/refusal.ts';
import { cordonOver } from '../pool/cordons.ts';
import type { Draft } from '../pool/draft.ts';
import { askedMs } from '../pool/queue.ts';
import { seatedOf } from '../pool/seats.ts';
import { isBestEffort } from '../pool/slices.ts';
import { countLeading } from '../zones/sorted.ts';
import { overAllowance } from './allowance.ts';
import { whyCordoned } from './closed.ts';
import { bookedPeaks, type Peak } from './future.ts';
import { undeclared } from './launches.ts';
import { type Drawn, IDLE, overQuota, shortOf } from './quota.ts';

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

/** The same, in all. */
export const needOf = cached(
  (slice: SliceRecord): Amounts =>
    totalOf(
      demandsOf(slice.spec).map((demand) => ({
        ...demand,
        count: Math.max(0, demand.count - seatedOf(slice, demand.group).length),
      })),
    ),
);

export function durationOf({ state }: Draft, { project, spec }: Pick<SliceRecord, 'project' | 'spec'>): number {
  return spec.duration === undefined ? parseTime(state.projects.get(project)?.maxLifetime ?? '1h') : askedMs(spec);
}

export function lifetimeOf({ state }: Draft, project: string): number {
  const { maxLifetime } = state.projects.get(project) ?? {};
  return maxLifetime === undefined ? Number.POSITIVE_INFINITY : parseTime(maxLifetime);
}

/** The end of the lease under which what a slice lacks would run, if that were granted `at`. */
export function endIfGranted(draft: Draft, slice: SliceRecord, at: number): number {
  if (slice.phase !== 'Queued') return slice.lease?.endsAt ?? 0;
  const durationMs = durationOf(draft, slice);
  return at + (slice.lagMs ? Math.min(durationMs + slice.lagMs, lifetimeOf(draft, slice.project)) : durationMs);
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

/** The set-up under which a spec was last found to fit an idle pool, so that no cycle searches for that again. */
const possibleUnder = new WeakMap<SliceSpec, object>();

export const isKnownPossible = ({ state }: Draft, { spec }: SliceRecord): boolean =>
  possibleUnder.get(spec) === state.setup;

/** Why a slice would not fit its pool or its quota even with nothing else running. */
export function whyNever(draft: Draft, { project, spec }: Pick<SliceRecord, 'project' | 'spec'>): Reason | undefined {
  const demands = wholeDemands(draft, spec);
  const ground: Ground = { room: draft.state.layout.empty, open: () => true };
  const found = attempt(demands, ground);
  const cause =
    typeof found === 'string'
      ? whyNot(demands, ground, found)[0]
      : overQuota(draft.state, project, isBestEffort({ spec }) ? {} : totalOf(demands), IDLE);
  if (!cause) {
    possibleUnder.set(spec, draft.state.setup);
    return undefined;
  }
  const code = cause.code === 'over-quota' ? 'exceeds-quota' : 'never-fits';
  return { code, message: `found no place even on an idle pool: ${cause.message}` };
}

function groundOf({ state }: Draft, avoid: readonly string[] = []): Ground {
  const avoided = avoid.length > 0 ? new Set(avoid) : undefined;
  return {
    room: state.layout.free,
    open: (host) =>
      state.runnerOf(host) !== undefined && !cordonOver(state.cordons, host) && !avoided?.has(host.address),
  };
}

/** Whether quotas leave enough for what a slice lacks. A cycle asks this of every line, so the usual case is quick. */
export function mayDraw({ state }: Draft, slice: SliceRecord, drawn: Drawn): boolean {
  if (isBestEffort(slice)) return true;
  const isPlain = slice.phase === 'Queued' && state.cordons.size === 0;
  return !(isPlain
    ? shortOf(state, slice.project, needOf(slice), drawn)
    : overAllowance(state, slice, needOf(slice), drawn));
}

/** Hosts for what the slice lacks, in room that is free both as the pool stands and at each of the `peaks`. */
export function fitThrough(
  draft: Draft,
  slice: SliceRecord,
  drawn: Drawn,
  peaks: readonly Peak[],
): Placement | undefined {
  if (!mayDraw(draft, slice, drawn) || !peaks.every((peak) => mayDraw(draft, slice, peak.drawn))) return undefined;
  const room = draft.state.layout.free;
  const hidden: Holding[] = [];
  try {
    for (const [host, left] of peaks.flatMap(({ spare }) => [...spare])) {
      const amounts = mapValues(left, (amount, resource) => Math.max(0, room.free(host, resource) - amount));
      room.take(host, amounts, 1);
      hidden.push({ host, amounts });
    }
    const demands = openDemands(draft, slice);
    const elsewhere = slice.avoid.length > 0 ? place(demands, groundOf(draft, slice.avoid)) : undefined;
    return elsewhere ?? place(demands, groundOf(draft));
  } finally {
    for (const { host, amounts } of hidden) room.take(host, amounts, -1);
  }
}

/** Hosts for what the slice lacks, if its quota and the pool have room from now to its end, beside any `reserved`. */
export function fitNow(draft: Draft, slice: SliceRecord, reserved: readonly Peak[] = []): Placement | undefined {
  if (!mayDraw(draft, slice, draft.state)) return undefined;
  const booked = bookedPeaks(draft, !isBestEffort(slice), endIfGranted(draft, slice, draft.now));
  return fitThrough(draft, slice, draft.state, [...booked, ...reserved]);
}

/** Whether it would fit the hosts that take work now, if nothing ran on them. */
export const fitsIdle = (draft: Draft, slice: SliceRecord): boolean =>
  mayDraw(draft, slice, IDLE) &&
  place(openDemands(draft, slice), { ...groundOf(draft), room: draft.state.layout.empty }) !== undefined;

/** Whether the hosts that each group may use have enough free between them. This reads every host. */
export function fitsInPieces(draft: Draft, slice: SliceRecord): boolean {
  const { room, open } = groundOf(draft);
  return openDemands(draft, slice).every((demand) => {
    const { within = [''] } = demand.rules;
    const named = new Set(
      within.flatMap((address) => room.tree.zone(address) ?? []).flatMap((zone) => room.tree.hostsIn(zone)),
    );
    const hosts = [...named].filter((host) => open(host) && hasLabels(host, demand.rules) && canStart(host, demand));
    return Object.entries(totalOf([demand])).every(
      ([resource, amount]) => sum(hosts.map((host) => room.free(host, resource))) >= amount,
    );
  });
}

function whyBooked(draft: Draft, slice: SliceRecord): Reason | undefined {
  const booked = bookedPeaks(draft, !isBestEffort(slice), endIfGranted(draft, slice, draft.now));
  const fitsUpTo = (count: number): boolean =>
    fitThrough(draft, slice, draft.state, booked.slice(0, count)) !== undefined;
  if (booked.length === 0 || !fitsUpTo(0)) return undefined;
  const blocking = booked[countLeading([...booked.keys()], (i) => fitsUpTo(i + 1))];
  const from = formatInstant(blocking?.at ?? draft.now);
  return {
    code: 'booked-up',
    message: `there is room now, but it is booked from ${from}; a lease that ends by then can start`,
  };
}

/** Why `fitNow` found nothing. */
export function whyWaiting(draft: Draft, slice: SliceRecord): Reason {
  const demands = openDemands(draft, slice);
  return (
    (isBestEffort(slice) ? undefined : overAllowance(draft.state, slice, needOf(slice), draft.state)) ??
    whyBooked(draft, slice) ??
    whyCordoned(draft.state, demands) ??
    whyNot(demands, groundOf(draft))[0]
  );
}
