import type { Reason } from '../../model/problems.ts';
import type { Demand } from './demand.ts';
import type { Ground } from './group.ts';
import { type Effort, type Miss, type Placement, solve } from './place.ts';
import { type Bound, type BoundName, CHANCE_SLACK, isBound, measure, meets, type Rule } from './rules.ts';

// Finds the rules that stand in a slice's way by placing it without each, and how near to each it can come.

const MOST_SUSPECTS = 12;
const MOST_NAMED = 3;
const MOST_PROBES = 40;
/** Over all the searches of one explanation. */
const MOST_STEPS = 3_000_000;

/** Cut off, never rounded up, so that asking for the figure that is shown succeeds. */
function formatChance(chance: number): string {
  const digits = Math.min(11, 2 + Math.floor(-Math.log10(1 - chance)));
  return `${Math.floor((chance + CHANCE_SLACK / 2) * 10 ** (digits + 2)) / 10 ** digits}%`;
}

const formatDelay = (ms: number): string => `${Math.ceil(ms * (1 - 1e-12) * 1000) / 1000}ms`;

function formatBandwidth(bits: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bits)) / 3));
  return `${bits / 1000 ** power}${['', 'k', 'M', 'G', 'T'][power]}bps`;
}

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
    const { figure, isProven } = this.#optimum(rule, kept, found);
    const conditions = kept
      .filter(isBound)
      .filter((other) => other.groups === rule.groups && other.over === rule.over)
      .map(({ name, asked }) => ` ${FIGURES[name].given} ${asked}`);
    const { best, format } = FIGURES[rule.name];
    const where = rule.over === 'group' ? '' : ` ${placeOf(rule)}`;
    const text = `the ${best}${isProven ? '' : ' found'}${where}${conditions.join(' and')} is ${format(figure)}`;
    return { rule, text, isProof: isProven && !meets(rule, figure) };
  }

  /** Takes turns at halving the gap to what was asked, and at asking for just a little more, which proves the best. */
  #optimum(rule: Bound, kept: readonly Rule[], first: Placement): { figure: number; isProven: boolean } {
    const figureOf = (placement: Placement): number =>
      measure(rule, (name) => [
        ...(this.demands.find(({ group }) => group === name)?.standing ?? []),
        ...(placement.get(name) ?? []),
      ]);
    let [figure, missed] = [figureOf(first), rule.limit];
    for (let probe = 0; probe < MOST_PROBES; probe++) {
      const isHalving = probe % 2 === 1;
      const limit = isHalving ? (figure + missed) / 2 : FIGURES[rule.name].beyond(figure);
      const found = this.solve([...kept, { ...rule, limit }]);
      if (typeof found !== 'string') figure = figureOf(found);
      else if (!isHalving) return { figure, isProven: found === 'impossible' };
      else missed = limit;
    }
    return { figure, isProven: false };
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
    message: [noWay(miss, aim), ...blamed.map(({ text }) => text)].join('; '),
  };
}
