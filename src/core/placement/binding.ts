import type { Reason } from '../../model/problems.ts';
import { formatBandwidth } from '../../model/quantity.ts';
import type { Demand } from './demand.ts';
import type { Ground } from './group.ts';
import { type Effort, type Miss, type Placement, solve } from './place.ts';
import { type Bound, type BoundName, CHANCE_SLACK, formatFigure, isBound, measure, meets, type Rule } from './rules.ts';

// Finds the rules that stand in a slice's way by placing it without each, and how near to each it can come.

const MOST_SUSPECTS = 12;
const MOST_NAMED = 3;
const MOST_ZONES_NAMED = 10;
const MOST_PROBES = 40;
/** Over all the searches of one explanation. */
const MOST_STEPS = 1_500_000;

/** Cut off, never rounded up, so that asking for the figure that is shown succeeds. */
function formatChance(chance: number): string {
  const digits = Math.min(11, 2 + Math.floor(-Math.log10(1 - chance)));
  return `${Math.floor((chance + CHANCE_SLACK / 2) * 10 ** (digits + 2)) / 10 ** digits}%`;
}

const formatDelay = (ms: number): string => `${Math.ceil(ms * (1 - 1e-12) * 1000) / 1000}ms`;

interface Figure {
  best: string;
  format(figure: number): string;
  /** A limit that only a better figure than this one meets. */
  beyond(figure: number): number;
  /** How this rule reads as a condition on another. */
  given: string;
}

const FIGURES: Record<BoundName, Figure> = {
  maxDelay: { best: 'least delay', format: formatDelay, beyond: (ms) => ms * (1 - 1e-9) - 1e-9, given: 'within' },
  minBandwidth: { best: 'most bandwidth', format: formatBandwidth, beyond: (bits) => bits + 1, given: 'at' },
  minAvailability: { best: 'best availability', format: formatChance, beyond: (p) => p + 1e-12, given: 'at' },
};

function placeOf({ over, groups }: Rule): string {
  const shown = groups.length > 6 ? [...groups.slice(0, 4), '…', groups.at(-1)] : groups;
  return over === 'chain' ? `along ${shown.join(' → ')}` : `between ${shown.join(', ')}`;
}

function nameOf(rule: Rule): string {
  const { name, asked, over, need } = rule;
  if (over !== 'group') return `${name} ${asked} ${placeOf(rule)}`;
  return `${name} ${asked}${name === 'minAvailability' && need > 1 ? ` with need ${need}` : ''}`;
}

/** A bare 0.9 would not read as an availability. */
const asWritten = ({ name, asked, limit }: Bound): string =>
  name === 'minAvailability' ? formatFigure(name, limit) : String(asked);

/** These searches go on for longer than the one that gave up, and can come upon what it missed. */
function whereItIsMet(placement: Placement): string {
  const zones = new Set([...placement.values()].flat().map(({ parent, address }) => parent?.address || address));
  const more = zones.size > MOST_ZONES_NAMED ? ` and ${zones.size - MOST_ZONES_NAMED} more zones` : '';
  return `a longer search met it in ${[...zones].slice(0, MOST_ZONES_NAMED).join(', ')}${more}, so try that as within`;
}

/** What can be had of a rule, and whether that shows that the rule cannot be met. */
interface Nearest {
  rule: Rule;
  text: string;
  isProof: boolean;
}

class Inquiry {
  readonly #effort: Effort = { steps: 0 };

  constructor(
    readonly demands: readonly Demand[],
    readonly ground: Ground,
  ) {}

  solve(rules: readonly Rule[]): Placement | Miss {
    return this.#effort.steps > MOST_STEPS ? 'gave-up' : solve(this.demands, rules, this.ground, this.#effort);
  }

  /** What can be had of `rule` while `kept` hold, or nothing if those fail without it too. */
  nearest(rule: Rule, kept: readonly Rule[]): Nearest | undefined {
    const found = this.solve(kept);
    if (typeof found === 'string') return undefined;
    if (!isBound(rule)) return { rule, text: this.#nearestLevel(rule, kept), isProof: false };
    const { placement, isProven } = this.#optimum(rule, kept, found);
    const figure = this.#figureOf(rule, placement);
    if (meets(rule, figure)) return { rule, text: whereItIsMet(placement), isProof: false };
    const conditions = kept
      .filter(isBound)
      .filter((other) => other.groups === rule.groups && other.over === rule.over)
      .map((other) => ` ${FIGURES[other.name].given} ${asWritten(other)}`);
    const { best, format } = FIGURES[rule.name];
    const where = rule.over === 'group' ? '' : ` ${placeOf(rule)}`;
    const text = `the ${best}${isProven ? '' : ' found'}${where}${conditions.join(' and')} is ${format(figure)}`;
    return { rule, text, isProof: isProven };
  }

  /** Takes turns at halving the gap to what was asked, and at asking for just a little more, which proves the best. */
  #optimum(rule: Bound, kept: readonly Rule[], first: Placement): { placement: Placement; isProven: boolean } {
    let [placement, missed] = [first, rule.limit];
    for (let probe = 0; probe < MOST_PROBES; probe++) {
      const figure = this.#figureOf(rule, placement);
      if (meets(rule, figure)) break;
      const isHalving = probe % 2 === 1;
      const limit = isHalving ? (figure + missed) / 2 : FIGURES[rule.name].beyond(figure);
      const found = this.solve([...kept, { ...rule, limit }]);
      if (typeof found !== 'string') placement = found;
      else if (!isHalving) return { placement, isProven: found === 'impossible' };
      else missed = limit;
    }
    return { placement, isProven: false };
  }

  #figureOf(rule: Bound, placement: Placement): number {
    return measure(rule, (name) => [
      ...(this.demands.find(({ group }) => group === name)?.standing ?? []),
      ...(placement.get(name) ?? []),
    ]);
  }

  #nearestLevel(rule: Rule, kept: readonly Rule[]): string {
    const { tree } = this.ground.room;
    const at = tree.levels.indexOf(String(rule.asked));
    const looser = rule.name === 'together' ? tree.levels.slice(0, at).reverse() : tree.levels.slice(at + 1);
    const level = looser.find((each) => this.solve([...kept, { ...rule, limit: tree.depthOf(each) }]) instanceof Map);
    return level === undefined ? `it fits without ${rule.name}` : `it fits with ${rule.name} ${level}`;
  }
}

/** Says "there is no way" only where that is proven. */
export const noWay = (miss: Miss, aim: string): string =>
  miss === 'impossible'
    ? `there is no way ${aim}`
    : `the search gave up without finding a way ${aim}, though there may be one`;

/** Why `demands` fit by the rules that are `settled`, and not with the `suspects` too. */
export function whyBound(
  demands: readonly Demand[],
  { settled, suspects }: Record<'settled' | 'suspects', readonly Rule[]>,
  ground: Ground,
  known?: Miss,
): Reason {
  const inquiry = new Inquiry(demands, ground);
  const blame = (keptBeside: (rule: Rule) => readonly Rule[] | undefined): Nearest[] => {
    const blamed: Nearest[] = [];
    for (const rule of suspects.slice(0, MOST_SUSPECTS)) {
      const kept = blamed.length < MOST_NAMED ? keptBeside(rule) : undefined;
      const nearest = kept && inquiry.nearest(rule, kept);
      if (nearest) blamed.push(nearest);
    }
    return blamed;
  };
  const binding = blame((rule) => [...settled, ...suspects.filter((other) => other !== rule)]);
  // Where dropping no one rule helps, those that fail even alone are to blame.
  const failsAlone = (rule: Rule): boolean => typeof inquiry.solve([...settled, rule]) === 'string';
  const blamed = binding.length > 0 ? binding : blame((rule) => (failsAlone(rule) ? settled : undefined));
  // A proven best that falls short is the proof, so the search that failed is repeated only where there is none.
  const isProven = known === 'impossible' || blamed.some((nearest) => nearest.isProof);
  const miss =
    isProven || (!known && inquiry.solve([...settled, ...suspects]) === 'impossible') ? 'impossible' : 'gave-up';
  const named = binding.length > 0 ? binding.map(({ rule }) => rule) : suspects;
  const more = named.length > MOST_NAMED ? ` and ${named.length - MOST_NAMED} more rules` : '';
  const aim = `to meet ${named.slice(0, MOST_NAMED).map(nameOf).join(' and ')}${more}`;
  const code = named.some(({ over }) => over !== 'group') ? 'between-groups' : 'bounds';
  return {
    code: miss === 'gave-up' ? miss : code,
    message: [noWay(miss, aim), ...new Set(blamed.map(({ text }) => text))].join('; '),
  };
}
