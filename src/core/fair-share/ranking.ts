import type { Policy } from '../../model/kinds/policy.ts';
import type { ProjectSpec } from '../../model/kinds/project.ts';
import type { Account, RankedUser, Ranking } from '../../model/ledger.ts';
import { SECOND } from '../../model/quantity.ts';
import { cached, must } from '../../model/records.ts';
import { factors } from './fair-tree.ts';
import { ShareTree, type UserUsage } from './share-tree.ts';
import { accountKey, decay, decayedAt, totalAt } from './usage.ts';

/** Every user's decayed usage at `now`, running leases included. */
export function usageTree(
  projects: ReadonlyMap<string, ProjectSpec>,
  accounts: ReadonlyMap<string, Account>,
  now: number,
  halfLifeMs: number,
): ShareTree {
  const usageOf = (account: Account): UserUsage => ({
    project: account.project,
    user: account.user,
    usage: decayedAt(account, now, halfLifeMs),
  });
  return new ShareTree(projects, [...accounts.values()].map(usageOf));
}

/** That usage, and the factor that follows from it. */
export function rank(
  projects: ReadonlyMap<string, ProjectSpec>,
  accounts: ReadonlyMap<string, Account>,
  now: number,
  { halfLifeMs, algorithm }: Policy,
): RankedUser[] {
  return [...factors(usageTree(projects, accounts, now, halfLifeMs), algorithm)].map(([node, factor]) => {
    const user = must(node.user, 'user');
    const account = accounts.get(accountKey(node.project, user));
    return { project: node.project, user, usage: node.usage, total: account ? totalAt(account, now) : 0, factor };
  });
}

/**
 * How far ahead the queue counts leases and requests: six hours by default. Counting them divides a burst by shares.
 * Counting them whole would set those with long leases back for good.
 */
export const horizonMs = (halfLifeMs: number): number => halfLifeMs / 28;

const byAccount = cached(
  ({ users }: Ranking) => new Map(users.map((each) => [accountKey(each.project, each.user), each])),
);

/** The usage that orders the queue: the last ranking's, what has run since, and what leases have yet to run. */
export function standings(
  ranking: Ranking | undefined,
  accounts: readonly Account[],
  now: number,
  halfLifeMs: number,
): UserUsage[] {
  const ranked = ranking && byAccount(ranking);
  const faded = decay(1, now - (ranking?.at ?? now), halfLifeMs);
  return accounts.map((account) => {
    const { project, user, rate, endsAt = now } = account;
    const then = ranked?.get(accountKey(project, user));
    const past =
      then?.total === undefined
        ? decayedAt(account, now, halfLifeMs)
        : then.usage * faded + Math.max(0, totalAt(account, now) - then.total);
    const aheadMs = Math.min(Math.max(0, endsAt - now), horizonMs(halfLifeMs));
    return { project, user, usage: past + (rate * aheadMs) / SECOND };
  });
}
