import type { Policy } from '../../model/kinds/policy.ts';
import type { Account } from '../../model/ledger.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Amounts } from '../../model/quantity.ts';
import { ensure } from '../../model/records.ts';
import type { UserUsage } from '../fair-share/share-tree.ts';
import { accountKey, accrue, decay, rateOf } from '../fair-share/usage.ts';

/** Usage from before Fairslice, or from outside it. */
export interface PastUse {
  project: string;
  user: string;
  /** Seconds for which `of` was held or, without that, usage in the pool's own unit. */
  amount: number;
  of?: Amounts;
  /** It decays from then. */
  at?: number;
}

/** What past uses count for at `now`, by account, in a pool that has `total`. */
export function pastUsage(uses: readonly PastUse[], policy: Policy, total: Amounts, now: number): UserUsage[] {
  const accounts = new Map<string, UserUsage>();
  for (const { project, user, amount, of, at = now } of uses) {
    const rate = of ? rateOf(of, total, policy.weights) : 1;
    const account = ensure(accounts, accountKey(project, user), () => ({ project, user, usage: 0 }));
    account.usage += decay(amount * rate, now - at, policy.halfLifeMs);
  }
  return [...accounts.values()];
}

export interface Import {
  source: string;
  replace?: boolean;
}

/** An account with `usage` added to it. Nothing, where it has had that from this source already. */
export function withImport(
  before: Account,
  usage: number,
  { source, replace }: Import,
  now: number,
  halfLifeMs: number,
): Account | undefined {
  const { sources = [], at = now, decayed = 0, total = 0 } = before.imported ?? {};
  if (sources.includes(source) && (!replace || sources.length === 1)) return undefined;
  const account = accrue(before, now, halfLifeMs);
  const earlier = decay(decayed, now - at, halfLifeMs);
  const change = usage - (replace ? earlier : 0);
  // A total never falls, so what is taken back leaves the queue's order only with the next ranking.
  const added = Math.max(0, change);
  return {
    ...account,
    decayed: Math.max(0, account.decayed + change),
    total: account.total + added,
    imported: {
      sources: [...(replace ? [] : sources), source].slice(-LIMITS.importsRemembered),
      at: now,
      decayed: Math.max(0, earlier + change),
      total: total + added,
    },
  };
}
