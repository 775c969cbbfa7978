import { addTo } from '../../core/amounts.ts';
import type { ProjectSpec } from '../../model/kinds/project.ts';
import { type Amounts, formatAmount, inUnits, parseAmounts, type Quantity } from '../../model/quantity.ts';
import { groupBy, mapValues, sum } from '../../model/records.ts';
import { noteOn } from '../inventory.ts';
import type { Quota } from './census.ts';
import type { ImportedProject } from './projects.ts';

// Nova's quotas are ceilings, which may add up to more than the cloud has. Ours are set aside, and may not.

export const QUOTA_USES = ['fcfs', 'static', 'shares'] as const;
export type QuotaUse = (typeof QUOTA_USES)[number];

interface Divided {
  /** In the order of the projects. */
  specs: ProjectSpec[];
  notes: string[];
}

/** The default is what every project has without anybody's decision, so it sets nothing aside. */
function ownQuota(quota: Quota, usual: Quota): Record<string, Quantity> {
  const isOwn = (key: keyof Quota): boolean => quota[key] >= 0 && quota[key] !== usual[key];
  return { ...(isOwn('cores') && { cpu: quota.cores }), ...(isOwn('ram') && { memory: `${quota.ram}Mi` }) };
}

/** Shares nest and Nova's quotas do not: a parent has its children's too, and its users divide what is its own. */
function asShares(projects: readonly ImportedProject[], cpus: number): ProjectSpec[] {
  const children = groupBy(projects, ({ spec }) => spec.parent);
  const coresOf = ({ tenant: { quota } }: ImportedProject): number =>
    Math.min(quota.cores < 0 ? cpus : quota.cores, cpus);
  const sharesOf = (project: ImportedProject): number =>
    coresOf(project) + sum((children.get(project.name) ?? []).map(sharesOf));
  return projects.map((project) => {
    const { users, ...spec } = project.spec;
    const each = children.has(project.name) ? Number((coresOf(project) / project.members.size).toPrecision(4)) : 1;
    return { ...spec, shares: sharesOf(project), ...(users && { users: mapValues(users, () => each) }) };
  });
}

/** `offered` is what the pool gives out. Unless told, quotas stay quotas if they fit in that. */
export function withQuotas(
  projects: readonly ImportedProject[],
  usual: Quota,
  offered: Amounts,
  use?: QuotaUse,
): Divided {
  const quotas = projects.map(({ tenant }) => ownQuota(tenant.quota, usual));
  const total = quotas.reduce<Record<string, number>>((all, quota) => addTo(all, parseAmounts(quota)), {});
  const excess = Object.entries(total)
    .filter(([resource, amount]) => amount > (offered[resource] ?? 0))
    .map(
      ([name, amount]) => `${formatAmount(name, amount)}, and the pool has ${formatAmount(name, offered[name] ?? 0)}`,
    );
  const oversold = excess.length > 0 ? [`Nova's quotas come to ${excess.join('; and to ')}.`] : [];
  const mode = use ?? (excess.length > 0 ? 'shares' : 'fcfs');
  if (mode === 'shares') {
    const notes = [
      ...oversold,
      'No quota is set aside: every project queues, with a share for each core of its quota.',
    ];
    return { specs: asShares(projects, Math.floor(inUnits('cpu', offered.cpu ?? 0))), notes };
  }
  if (excess.length > 0) throw new Error(`${oversold} Lower them, or pass --quotas shares`);
  const specs = projects.map(({ spec }, i) =>
    Object.keys(quotas[i] ?? {}).length > 0 ? { ...spec, mode, quota: quotas[i] } : spec,
  );
  const dynamic = projects.filter((_, i) => !specs[i]?.mode).map(({ name }) => name);
  return { specs, notes: noteOn('Projects with no quota of their own, which queue with one share each', dynamic) };
}
