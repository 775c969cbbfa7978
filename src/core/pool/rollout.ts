import type { UpgradeStatus } from '../../model/kinds/upgrade.ts';
import { type InstanceRecord, isWanted, type SliceRecord } from '../../model/ledger.ts';
import { own } from '../../model/records.ts';
import type { Launch } from '../../model/tickets.ts';

// What each instance is to run while its slice is being upgraded.

/** An earlier launch, with what can change without a restart taken from the present one. */
export const inTermsOf = (launch: Launch, { restart, sshKeys }: Launch = launch): Launch => ({
  ...launch,
  restart,
  sshKeys,
});

/** For each instance that is held back, its place in the rollout's `earlier`. */
export const heldBack = ({ upgrade }: SliceRecord): Map<number, number> =>
  new Map(upgrade?.rollout?.held.map(({ serial, earlier }) => [serial, earlier]));

export const earlierLaunches = ({ upgrade, lease }: SliceRecord): Launch[] | undefined =>
  upgrade?.rollout?.earlier.map(({ group, launch }) => inTermsOf(launch, own(lease?.launches, group)));

export function assignedLaunches(slice: SliceRecord): (instance: InstanceRecord) => Launch | undefined {
  const [held, earlier] = [heldBack(slice), earlierLaunches(slice)];
  return ({ serial, group }) => earlier?.[held.get(serial) ?? -1] ?? own(slice.lease?.launches, group);
}

/** A launch on trial is restarted whatever its group says, since an instance that has ended cannot be rolled back. */
export function ticketedLaunch({ lease, upgrade }: SliceRecord, group: string): Launch | undefined {
  const launch = own(lease?.launches, group);
  const isOnTrial = upgrade?.phase === 'Rolling' && launch?.revision !== own(upgrade.rollout?.good, group)?.revision;
  return launch && isOnTrial ? { ...launch, restart: 'always' } : launch;
}

export function upgradeStatusOf(slice: SliceRecord): UpgradeStatus | undefined {
  if (!slice.upgrade || slice.phase !== 'Running') return undefined;
  const { rollout, ...status } = slice.upgrade;
  const held = heldBack(slice);
  return {
    ...status,
    waiting: rollout && slice.instances.filter((each) => isWanted(each) && held.has(each.serial)).length,
  };
}
