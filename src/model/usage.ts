import { z } from 'zod';
import * as field from './fields.ts';
import type { Algorithm } from './kinds/policy.ts';
import type { Amounts } from './quantity.ts';

// What `shares`, `quota` and `usage` ask and answer. docs/usage.md explains the figures.

/** One line of `sshare -l`. A project's has no `user` and no `factor`. */
export interface ShareRow {
  project: string;
  user?: string;
  /** How many projects lie above this line. */
  depth: number;
  shares: number | 'parent';
  normShares: number;
  usage: number;
  normUsage: number;
  effectiveUsage: number;
  factor?: number;
  /** Fair Tree only, and not with `shares: parent`. JSON has no infinity. */
  levelFS?: number | 'inf';
}

export interface Shares {
  pool?: string;
  algorithm: Algorithm;
  /** Each before the projects that it holds. */
  projects: ShareRow[];
  users: ShareRow[];
}

/** Amounts are in base units, as in tickets: bytes, or thousandths. */
export interface Holdings {
  held: Amounts;
  running: number;
  queued: number;
}

export interface ProjectQuota extends Holdings {
  project: string;
  mode: 'dynamic' | 'static' | 'fcfs';
  quota: Amounts;
  users: (Holdings & { user: string })[];
}

export interface ResourceQuota {
  resource: string;
  total: number;
  setAside: number;
  dynamic: number;
  dynamicUsed: number;
  /** Idle on cordoned hosts, and so missing from the dynamic part. Absent where there is none. */
  cordoned?: number;
}

export interface Quotas {
  pool: string;
  resources: ResourceQuota[];
  projects: ProjectQuota[];
  /** A sentence for each resource of which quotas set aside more than there is. */
  oversold: string[];
}

export const scopeQuery = z.object({ pool: field.name.optional(), project: field.name.optional() });
export type PoolScope = z.infer<typeof scopeQuery>;

const date = z.union([z.iso.date(), z.string().regex(/^\d{4}-(0[1-9]|1[0-2])$/)], {
  error: 'must be a day or a month, like 2026-03-31 or 2026-03',
});

/** Operators own slices too, under names that no member can have. */
const owner = field.textUpTo(300).transform((name) => name.normalize('NFC'));

export const PERIODS = ['day', 'week', 'month'] as const;
export const GROUPINGS = ['project', 'user'] as const;

export const usageQuery = scopeQuery.extend({
  user: owner.optional(),
  from: date.optional(),
  to: date.optional(),
  by: z.enum(GROUPINGS).optional(),
  period: z.enum(PERIODS).optional(),
});
export type UsageQuery = z.infer<typeof usageQuery>;

const totals = z.object({
  /** Counted when they are first granted. */
  slices: z.number(),
  /** What fair share was charged, before decay. */
  usage: z.number(),
  /** By resource: GiB-hours of memory and disk, and unit-hours of the rest. */
  hours: z.record(field.resourceName, z.number()),
});
export type Totals = z.infer<typeof totals>;

export interface UsageRow extends Totals {
  /** The day, the Monday of the week, or the month. */
  period?: string;
  project: string;
  user?: string;
}

/** One user's usage in one project and month, by day. Days are those of UTC. */
export const tally = z.object({
  month: z.string().regex(/^\d{4}-\d\d$/),
  project: field.name,
  user: owner,
  /** The incarnation of the pool whose ledger it was summed from. */
  source: z.string().max(64),
  days: z.record(z.iso.date(), totals),
});
export type Tally = z.infer<typeof tally>;

export const ACCOUNTS_PER_IMPORT = 500;
/** Far above any real figure, and far below one whose sums would overflow. */
const MOST_USAGE = 1e30;

export const importRequest = z.strictObject({
  pool: field.name.optional(),
  /** Names the data. An account that has taken it once does not take it again. */
  source: z.string().regex(/^[\w-]{1,16}$/),
  /** Takes back what earlier imports gave these accounts. */
  replace: z.boolean().optional(),
  accounts: z
    .array(z.strictObject({ project: field.name, user: owner, usage: z.number().min(0).max(MOST_USAGE) }))
    .max(ACCOUNTS_PER_IMPORT)
    .refine(
      (all) => new Set(all.map(({ project, user }) => `${project}/${user}`)).size === all.length,
      'lists a user twice',
    ),
});
export type ImportRequest = z.infer<typeof importRequest>;
