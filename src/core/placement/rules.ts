import { formatBandwidth, parseAvailability, parseBandwidth, parseTime, type Quantity } from '../../model/quantity.ts';
import { chanceOf, spanOf } from '../zones/figures.ts';
import { worstPathAlong } from '../zones/footprint.ts';
import { keeps, NO_LINK, WORST_PATH, worstOf } from '../zones/paths.ts';
import type { Host, Link, ZoneTree } from '../zones/tree.ts';
import type { Demand } from './demand.ts';

const LEVEL_RULES = ['spread', 'balance', 'together', 'apart'] as const;
const PARSERS = { maxDelay: parseTime, minBandwidth: parseBandwidth, minAvailability: parseAvailability };
const NAMES = [...LEVEL_RULES, 'maxDelay', 'minBandwidth', 'minAvailability'] as const;

export type BoundName = keyof typeof PARSERS;

/** One rule on how instances lie to each other. In one flat list, a refusal can drop or loosen each in turn. */
export interface Rule {
  name: (typeof NAMES)[number];
  /** Within one group, between every two of `groups`, or along them in order. */
  over: 'group' | 'between' | 'chain';
  groups: readonly string[];
  /** As the slice wrote it. */
  asked: Quantity;
  /** A level's depth, milliseconds, bits a second or a probability. */
  limit: number;
  /** For `minAvailability`. */
  need: number;
}

export type Bound = Rule & { name: BoundName };

const isBoundName = (name: string): name is BoundName => name in PARSERS;
export const isBound = (rule: Rule): rule is Bound => isBoundName(rule.name);

type Terms = { [N in Rule['name']]?: Quantity } & { need?: number };

export function rulesIn(terms: Terms, over: Rule['over'], groups: readonly string[], tree: ZoneTree): Rule[] {
  const rules: Rule[] = [];
  for (const name of NAMES) {
    const asked = terms[name];
    if (asked === undefined) continue;
    const limit = isBoundName(name) ? PARSERS[name](asked) : tree.depthOf(String(asked));
    rules.push({ name, over, groups, asked, limit, need: terms.need ?? 1 });
  }
  return rules;
}

export function rulesOf(demands: readonly Demand[], tree: ZoneTree): Rule[] {
  const rules: Rule[] = [];
  for (const demand of demands) rules.push(...rulesIn(demand.rules, 'group', [demand.group], tree));
  const { between = [], chains = [] } = demands[0]?.slice ?? {};
  for (const terms of between) rules.push(...rulesIn(terms, 'between', terms.groups, tree));
  for (const terms of chains) rules.push(...rulesIn(terms, 'chain', terms.groups, tree));
  return rules;
}

/** The groups whose instances a rule holds against each other, two by two. */
export function pairsOf({ over, groups }: Rule): [string, string][] {
  if (over === 'group') return groups.map((group) => [group, group]);
  return groups.flatMap((a, i) =>
    groups.slice(i + 1, over === 'chain' ? i + 2 : undefined).map((b): [string, string] => [a, b]),
  );
}

/** Absorbs floating-point error, so that a chance that equals its bound meets it. */
export const CHANCE_SLACK = 1e-14;

export type HostsOf = (group: string) => readonly Host[];

function worstPath(rule: Bound, hostsOf: HostsOf): Link {
  if (rule.over === 'group') return spanOf(rule.groups.flatMap(hostsOf));
  const ways = rule.over === 'chain' ? [rule.groups] : pairsOf(rule);
  return ways.reduce((worst, way) => worstOf(worst, worstPathAlong(way.map(hostsOf))), NO_LINK);
}

export const FIGURE_OF = {
  maxDelay: 'delayMs',
  minBandwidth: 'bitsPerSecond',
  minAvailability: 'availability',
} as const;

/** The figure that a bound is on. */
export function measure(rule: Bound, hostsOf: HostsOf): number {
  if (rule.name === 'minAvailability') return chanceOf(rule.groups.flatMap(hostsOf), rule.need);
  return worstPath(rule, hostsOf)[FIGURE_OF[rule.name]];
}

/** A figure, unrounded but for the noise of floating point: 99.99999% is not 100%. */
export function formatFigure(name: string, figure: number): string {
  if (name === 'minBandwidth') return formatBandwidth(figure);
  return name === 'maxDelay' ? `${Number(figure.toPrecision(14))}ms` : `${Number((figure * 100).toPrecision(14))}%`;
}

export function meets({ name, limit }: Bound, figure: number): boolean {
  if (name === 'maxDelay') return keeps({ ...NO_LINK, delayMs: figure }, { ...WORST_PATH, delayMs: limit });
  return figure >= limit - (name === 'minAvailability' ? CHANCE_SLACK : 0);
}

export const isMet = (rule: Bound, hostsOf: HostsOf): boolean => meets(rule, measure(rule, hostsOf));
