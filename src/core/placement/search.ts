import { sum } from '../../model/records.ts';
import { summaryOf } from '../zones/summary.ts';
import { commonZone, isHost, type Zone } from '../zones/tree.ts';
import { fillParts, type Part, type Placement } from './fill.ts';
import { balanceDepth, type Group, isInside } from './group.ts';
import { maySuffice, Prospects } from './prospects.ts';
import type { Bound } from './rules.ts';
import type { Seating } from './seating.ts';
import { type Plan, type Rest, Splitter, type Ways } from './split.ts';

// The structure-aware stage in full: branch and bound over zones. It begins with each group in one zone, and splits the
// parts among their zones' children, a depth at a time. At each depth it asks the demand-aware stage for hosts. It drops a
// plan as soon as the best that its zones offer would break a rule, so it rules out whole subtrees unread.

/** Why there is no placement. Only `impossible` is proof that there is none. */
export type Miss = 'impossible' | 'gave-up';

/** A search this small always runs to its end. */
const EXACT = { instances: 4, hosts: 40 };
/** The steps that any other may take: a waiting slice repeats it in each cycle. */
const STEPS = { forRoom: 30_000, forRules: 150_000, perInstance: 300 };
/** When the search in depth has given up, each first choice gets this part of as many steps again. */
const DIVE = 1 / 8;

/** The smallest zone that holds every host that the group may use. */
function homeOf({ zones }: Group): Zone {
  let home = zones.reduce(commonZone);
  for (let { children } = summaryOf(home); children[0] && children.length === 1; { children } = summaryOf(home)) {
    [home] = children as [Zone];
  }
  return home;
}

/** Of the parts that are not yet on a host, the first of those highest in the tree. */
function highest(parts: readonly Part[]): Part | undefined {
  let found: Part | undefined;
  for (const part of parts) if (!isHost(part.zone) && (!found || part.zone.depth < found.zone.depth)) found = part;
  return found;
}

interface Choice {
  /** The depth of the zone that is being split. */
  depth: number;
  plans: Iterator<Plan | undefined, void>;
}

class Search {
  readonly #splitter: Splitter;

  constructor(readonly prospects: Prospects) {
    this.#splitter = new Splitter(prospects);
  }

  /** Tries everything that follows from `start`, or as much as `steps` allow. */
  inDepth(start: Plan, steps: number): Placement | Miss {
    const { seating, chains } = this.prospects;
    const stopAt = seating.steps + steps;
    const choices: Choice[] = [{ depth: -1, plans: [start].values() }];
    for (let choice = choices.at(-1); choice; choice = choices.at(-1)) {
      if (seating.steps > stopAt) return 'gave-up';
      const { done, value: plan } = choice.plans.next();
      if (done) choices.pop();
      if (!plan) continue;
      const part = plan.rest ?? highest(plan.parts);
      const isNewDepth = !plan.rest && (!part || part.zone.depth > choice.depth);
      const placement = isNewDepth && fillParts(seating, plan.parts, chains);
      if (placement) return placement;
      if (part) choices.push({ depth: part.zone.depth, plans: flatten(this.#ways(plan, part)) });
    }
    return 'impossible';
  }

  /** A search in depth never gets back to its first choice, so this gives each first child a short search of its own. */
  inBreadth(start: Plan, steps: number): Placement | undefined {
    const { seating } = this.prospects;
    const stopAt = seating.steps + steps;
    const part = highest(start.parts);
    for (const plans of part ? this.#ways(start, part) : []) {
      let tried = 0;
      for (const plan of plans) {
        if (seating.steps > stopAt) break;
        if (!plan) continue;
        const found = this.inDepth(plan, steps * DIVE);
        if (typeof found !== 'string') return found;
        if (++tried === 2) break;
      }
      if (seating.steps > stopAt) break;
    }
    return undefined;
  }

  #ways({ parts, rest }: Plan, part: Part): Iterable<Ways> {
    if (rest) return this.#splitter.ways(parts, rest);
    const { group, zone } = part;
    const due = isInside(zone, balanceDepth(group)) ? 0 : this.prospects.dueIn(group, zone);
    const whole: Rest = { ...part, next: 0, due };
    return this.#splitter.ways(
      parts.filter((other) => other !== part),
      whole,
    );
  }
}

function* flatten(lists: Iterable<Ways>): Generator<Plan | undefined> {
  for (const plans of lists) {
    yield* plans;
    yield undefined;
  }
}

function stepsFor(groups: readonly Group[], hosts: number): number {
  const instances = sum(groups.map(({ demand }) => demand.count));
  if (instances <= EXACT.instances && hosts <= EXACT.hosts) return Number.POSITIVE_INFINITY;
  // Groups that only compete for room are the common failure on a busy pool, and the least likely to be mended.
  if (groups.every(({ ties, minAvailability }) => ties.size === 0 && minAvailability === 0)) return STEPS.forRoom;
  return STEPS.forRules + STEPS.perInstance * instances;
}

/** Looks for a placement where the greedy fill found none. */
export function search(seating: Seating, chains: readonly Bound[]): Placement | Miss {
  const { tree } = seating.ground.room;
  const prospects = new Prospects(seating, chains);
  const groups = seating.groups.filter(({ demand }) => demand.count > 0);
  if (groups.some((group) => prospects.roomIn(group, tree.root) < group.demand.count)) return 'impossible';
  const start: Plan = { parts: groups.map((group) => ({ group, zone: homeOf(group), count: group.demand.count })) };
  if (!prospects.mayShare(tree.root, start.parts)) return 'impossible';
  if (!groups.every((group) => maySuffice(group, prospects.bestAvailability(group, start.parts)))) return 'impossible';

  const steps = stepsFor(groups, tree.hosts.length);
  const searcher = new Search(prospects);
  const found = searcher.inDepth(start, steps);
  return found === 'gave-up' ? (searcher.inBreadth(start, steps) ?? found) : found;
}
