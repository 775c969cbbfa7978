import type { InstanceRecord, SliceRecord } from '../../../model/ledger.ts';
import { sum } from '../../../model/records.ts';
import { accountKey, accrue, openAccount, refund } from '../../fair-share/usage.ts';
import type { Draft } from '../../pool/draft.ts';
import { billed } from '../../pool/funding.ts';
import { chargedOf, chargedUntil } from '../../pool/slices.ts';

/** An instance whose rate changes, as when a part is cut from it, stops and starts again. */
function without(instances: readonly InstanceRecord[], others: readonly InstanceRecord[]): InstanceRecord[] {
  const rates = new Map(others.map(({ serial, rate }) => [serial, rate]));
  return instances.filter(({ serial, rate }) => rates.get(serial) !== rate);
}

const rateOf = (instances: readonly InstanceRecord[]): number => sum(instances.map(({ rate }) => rate));

function chargeAccount(draft: Draft, before: SliceRecord | undefined, after: SliceRecord): void {
  const [was, is] = [chargedOf(before), chargedOf(after)];
  const [started, stopped] = [without(is, was), without(was, is)];
  const isRenewed = is.length > 0 && before?.lease?.endsAt !== after.lease?.endsAt;
  if (started.length + stopped.length === 0 && !isRenewed) return;

  const { state, now } = draft;
  const { halfLifeMs } = state.policy;
  const opened =
    state.accounts.get(accountKey(after.project, after.owner)) ?? openAccount(after.project, after.owner, now);
  const overdueMs = before?.lease ? Math.max(0, now - chargedUntil(before.lease)) : 0;
  const account = refund(accrue(opened, now, halfLifeMs), rateOf(stopped), overdueMs, halfLifeMs);

  const instances = account.instances + started.length - stopped.length;
  // Counting instances brings the rate back to exactly 0, whatever rounding has done to it.
  const rate = instances === 0 ? 0 : Math.max(0, account.rate + rateOf(started) - rateOf(stopped));
  const ahead = (part: number, endsAt = now): number => part * (endsAt - now);
  const promised =
    ahead(account.rate, account.endsAt) -
    ahead(rateOf(was), before?.lease?.endsAt) +
    ahead(rateOf(is), after.lease?.endsAt);
  const endsAt = rate > 0 ? now + promised / rate : undefined;
  draft.put({ type: 'account', account: { ...account, instances, rate, endsAt } });
}

/** Starts and stops the meters for the instances that a change to a slice grants, gives up or hands over. */
export function charge(draft: Draft, before: SliceRecord | undefined, after: SliceRecord): void {
  for (const [was, is] of billed(before, after)) chargeAccount(draft, was, is);
}
