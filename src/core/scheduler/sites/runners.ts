import type { Policy } from '../../../model/kinds/policy.ts';
import {
  FOREVER,
  holdsCapacity,
  type InstanceRecord,
  isWanted,
  type RunnerRecord,
  type SliceRecord,
} from '../../../model/ledger.ts';
import { MINUTE } from '../../../model/quantity.ts';
import { canonical, own } from '../../../model/records.ts';
import type { Draft } from '../../pool/draft.ts';
import type { PoolState } from '../../pool/state.ts';
import type { RunnerInput } from '../inputs.ts';
import { save } from '../leases/lifecycle.ts';
import { takeReport } from '../leases/reports.ts';
import { retry } from '../leases/retry.ts';
import { foreignWithin } from './foreign.ts';

// Silence comes in two steps. A silent runner gets no new work; then its instances are lost. The second
// step counts from when the pool noticed the first, so a pause of the control plane loses nothing.

export const silentAfterMs = (policy: Policy): number => Math.min(policy.lostAfterMs / 2, 3 * MINUTE);

const lostAt = (policy: Policy, noticedAt: number): number => noticedAt + policy.lostAfterMs - silentAfterMs(policy);

/** When the pool must look at a runner again if it says nothing. */
export function nextLookAt(state: PoolState, runner: RunnerRecord, heardAt: number, now: number): number | undefined {
  const { policy } = state;
  const failovers = state.withRolesAt(runner.id).map(({ lease }) => heardAt + (lease?.failoverMs ?? 0));
  const times = [...failovers, ...(runner.silence ? [lostAt(policy, runner.silence.noticedAt)] : [])].filter(
    (at) => at > now,
  );
  if (!runner.silence) times.push(heardAt + silentAfterMs(policy));
  return times.length > 0 ? times.reduce((a, b) => Math.min(a, b)) : undefined;
}

/** Instances with roles are cut off after their own, much shorter, silence. That frees the roles, and ends nothing. */
function noteContact(draft: Draft, slice: SliceRecord, runner: string, heardAt: number): void {
  const cutOff = draft.now >= heardAt + (slice.lease?.failoverMs ?? 0) || undefined;
  const changes = (instance: InstanceRecord): boolean =>
    instance.runner === runner &&
    instance.cutOff !== cutOff &&
    holdsCapacity(instance) &&
    instance.startedAt !== undefined &&
    own(slice.spec.groups, instance.group)?.active !== undefined;
  if (!slice.instances.some(changes)) return;
  save(draft, { ...slice, instances: slice.instances.map((each) => (changes(each) ? { ...each, cutOff } : each)) });
}

export function putRunner(draft: Draft, runner: RunnerRecord): void {
  if (canonical(runner) !== canonical(draft.state.runners.get(runner.id)))
    draft.put({ type: 'runner', id: runner.id, runner });
}

/**
 * Stops counting on a runner's instances. `Lost` ones keep their room until the runner accounts for them
 * or their lease is past, since they may still be running.
 */
export function giveUp(
  draft: Draft,
  slice: SliceRecord,
  runner: string,
  phase: 'Lost' | 'Ended',
  only: (instance: InstanceRecord) => boolean = () => true,
): void {
  const affected = (instance: InstanceRecord): boolean =>
    instance.runner === runner && holdsCapacity(instance) && instance.phase !== phase && only(instance);
  if (!slice.instances.some(affected)) return;
  const instances = slice.instances.map((instance): InstanceRecord => {
    if (!affected(instance)) return instance;
    const lost = isWanted(instance) || instance.lost ? true : undefined;
    if (phase === 'Ended' || instance.sentIn === undefined) return { ...instance, phase: 'Ended', lost };
    return { ...instance, phase, lost, recalledIn: instance.recalledIn ?? draft.seq };
  });
  const unstarted = slice.instances.filter((instance) => affected(instance) && instance.phase === 'Ticketed');
  const cause = { code: 'runner-lost', message: `the runner of ${unstarted[0]?.host} fell silent` };
  // Nothing in OpenStack ends a server on time.
  const outlasts = instances.some((each) => each.phase === 'Lost' && each.driver === 'openstack');
  const lease = outlasts && slice.lease ? { ...slice.lease, goneBy: FOREVER } : slice.lease;
  save(draft, retry(draft, { ...slice, instances, lease }, unstarted, cause));
}

/** A new epoch is a new start of a runner, which takes its zone from whichever runner held it. */
function register(draft: Draft, { id, zone, drivers, policy, epoch }: RunnerInput): RunnerRecord {
  const known = draft.state.runners.get(id);
  if (known?.epoch === epoch) return known;
  const holder = draft.state.holderOf(zone);
  if (holder && holder.id !== id) putRunner(draft, { ...holder, replaced: true });
  return { id, zone, drivers, policy, epoch };
}

export function takeRunner(draft: Draft, input: RunnerInput): void {
  const { state, now } = draft;
  const { id, heardAt, report } = input;
  if (report) takeReport(draft, id, report);
  // A joined host is served by its own machine alone, which serves nothing once the host is removed.
  if (input.retired || input.owner !== state.joined.get(input.zone)?.owner) {
    for (const slice of state.slicesAt(id)) giveUp(draft, slice, id, 'Ended');
    if (state.runners.has(id)) draft.put({ type: 'runner', id });
    return;
  }
  const runner = register(draft, input);
  let silence = runner.silence?.heardAt === heardAt ? runner.silence : undefined;
  if (now >= heardAt + silentAfterMs(state.policy)) silence ??= { noticedAt: now, heardAt };
  const foreign = input.foreign && foreignWithin(input.foreign, input.zone, state.tree);
  if (runner !== state.runners.get(id) || silence !== runner.silence || foreign !== runner.foreign)
    putRunner(draft, { ...runner, silence, foreign });
  for (const slice of state.withRolesAt(id)) noteContact(draft, slice, id, heardAt);
  if (silence && now >= lostAt(state.policy, silence.noticedAt)) {
    for (const slice of state.slicesAt(id)) giveUp(draft, slice, id, 'Lost');
  }
}
