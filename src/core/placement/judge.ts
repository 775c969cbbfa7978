import type { SliceSpec } from '../../model/kinds/slice.ts';
import { isWithin } from '../../model/kinds/topology.ts';
import type { Quantity } from '../../model/quantity.ts';
import { groupBy } from '../../model/records.ts';
import { ancestorAt, type Host, type Zone, type ZoneTree } from '../zones/tree.ts';
import { type Demand, demandsOf, hasLabels } from './demand.ts';
import { type HostsOf, isBound, measure, meets, pairsOf, type Rule, rulesOf } from './rules.ts';

/** How a finished placement stands with one rule. */
export interface Verdict {
  rule: Rule['name'] | 'within' | 'labels';
  over: Rule['over'];
  groups: readonly string[];
  asked: Quantity;
  met: boolean;
  /** For a bound: milliseconds, bits a second or a probability. */
  found?: number;
}

function keepsLevel(rule: Rule, hostsOf: HostsOf): boolean {
  const countsOf = (groups: readonly string[]): Map<Zone, Host[]> =>
    groupBy(groups.flatMap(hostsOf), (host) => ancestorAt(host, rule.limit));
  const counts = [...countsOf(rule.groups).values()].map(({ length }) => length);
  if (rule.name === 'together') return counts.length <= 1;
  if (rule.name === 'spread') return counts.every((count) => count === 1);
  if (rule.name === 'balance') return Math.max(...counts) - Math.min(...counts) <= 1;
  return pairsOf(rule).every(([a, b]) => countsOf([a, b]).size === countsOf([a]).size + countsOf([b]).size);
}

function judgeHosts({ group, rules }: Demand, hosts: readonly Host[]): Verdict[] {
  const { within, labels } = rules;
  const about = { over: 'group', groups: [group] } as const;
  const verdicts: Verdict[] = [];
  if (within) {
    const met = hosts.every(({ address }) => within.some((zone) => isWithin(address, zone)));
    verdicts.push({ rule: 'within', ...about, asked: within.join(', '), met });
  }
  if (labels) {
    const asked = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
    verdicts.push({
      rule: 'labels',
      ...about,
      asked: asked.join(', '),
      met: hosts.every((host) => hasLabels(host, rules)),
    });
  }
  return verdicts;
}

/** Holds a placement against every rule of its slice. It reads only the zones that hold an instance, for `balance` too. */
export function judge(spec: SliceSpec, hosts: ReadonlyMap<string, readonly Host[]>, tree: ZoneTree): Verdict[] {
  const hostsOf: HostsOf = (group) => hosts.get(group) ?? [];
  const demands = demandsOf(spec);
  const judgeRule = (rule: Rule): Verdict => {
    const about = { rule: rule.name, over: rule.over, groups: rule.groups, asked: rule.asked };
    if (!isBound(rule)) return { ...about, met: keepsLevel(rule, hostsOf) };
    const found = measure(rule, hostsOf);
    return { ...about, met: meets(rule, found), found };
  };
  return [
    ...demands.flatMap((demand) => judgeHosts(demand, hostsOf(demand.group))),
    ...rulesOf(demands, tree).map(judgeRule),
  ];
}
