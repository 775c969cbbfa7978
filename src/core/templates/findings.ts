import { compareText, ensure, groupBy } from '../../model/records.ts';
import type { TemplateProblem } from '../../model/templates.ts';
import type { Host, ZoneTree } from '../zones/tree.ts';
import type { Expansion } from './catalog.ts';

/** What is known to be wrong with a pool's templates. It is brought up to date host by host. */
export interface Findings {
  /** A few of each template's. */
  problems: TemplateProblem[];
  /** Hosts with problems that had no room there. */
  unlisted: string[];
  /** Hosts that have changed since they were checked, the longest waiting first. */
  waiting: string[];
}

export const NO_FINDINGS: Findings = { problems: [], unlisted: [], waiting: [] };

const PROBLEMS_PER_POOL = 20_000;

/** One step from some findings to the next. */
export class Inspection {
  static readonly MOST_PROBLEMS = 20;
  readonly waiting: readonly Host[];
  readonly #most: number;
  readonly #checked = new Set<string>();
  readonly #found = new Map<string, TemplateProblem[]>();
  readonly #unlisted: Set<string>;

  /** Something changed in `zones`. The more `templates` there are, the fewer problems each lists. */
  constructor(
    private readonly before: Findings,
    private readonly tree: ZoneTree,
    zones: readonly string[],
    templates: number,
  ) {
    const changed = [...new Set(zones)].flatMap((address) => {
      const zone = tree.zone(address);
      return zone ? tree.hostsIn(zone) : [];
    });
    this.waiting = [...new Set([...before.waiting.flatMap((address) => tree.host(address) ?? []), ...changed])];
    this.#unlisted = new Set(before.unlisted.filter((address) => tree.host(address)));
    this.#most = Math.min(Inspection.MOST_PROBLEMS, Math.ceil(PROBLEMS_PER_POOL / templates));
  }

  record({ address }: Host, expansions: readonly Expansion[]): void {
    this.#checked.add(address);
    this.#unlisted.delete(address);
    for (const { problems } of expansions) for (const problem of problems) this.#list(problem);
  }

  findings(): Findings {
    const rankOf = ({ host = '' }: TemplateProblem): number => this.tree.host(host)?.from ?? -1;
    for (const problem of this.before.problems)
      if (!this.#checked.has(problem.host ?? '') && rankOf(problem) >= 0) this.#list(problem);
    // Room in a list goes to the problems that had none.
    const hasRoom = [...groupBy(this.before.problems, ({ template }) => template)].some(
      ([template, { length }]) => (this.#found.get(template)?.length ?? 0) < Math.min(length, this.#most),
    );
    const waiting = [...this.waiting.map(({ address }) => address), ...(hasRoom ? this.#unlisted : [])];
    return {
      problems: [...this.#found.values()]
        .flat()
        .sort((a, b) => compareText(a.template, b.template) || rankOf(a) - rankOf(b)),
      unlisted: [...this.#unlisted],
      waiting: [...new Set(waiting)].filter((address) => !this.#checked.has(address)),
    };
  }

  #list(problem: TemplateProblem): void {
    const listed = ensure(this.#found, problem.template, () => []);
    if (listed.length < this.#most) listed.push(problem);
    else this.#unlisted.add(problem.host ?? '');
  }
}
