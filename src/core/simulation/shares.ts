import type { ProjectSpec } from '../../model/kinds/project.ts';
import { compareText, ensure } from '../../model/records.ts';
import { type ShareNode, ShareTree } from '../fair-share/share-tree.ts';
import { projectName } from './setup.ts';
import type { Job, Outcome, Run } from './trace.ts';

/** How one project or user fared. */
export interface Portion {
  project: string;
  user?: string;
  /** Its own, and those of all below it. */
  runs: Run[];
  /** Its part of all the usage of dynamic projects. One that draws on a quota has none. */
  share: number | undefined;
  /** What its shares come to, among those who submitted a job. One with `shares: parent` has none. */
  target: number | undefined;
}

const usageOf = ({ rate, startAt, endAt }: Run): number => rate * (endAt - startAt);

/** A project with a quota draws on that, so shares do not divide what it uses. */
export const isDynamic = (projects: ReadonlyMap<string, ProjectSpec>, { project }: Job): boolean =>
  (projects.get(projectName(project))?.mode ?? 'dynamic') === 'dynamic';

function* lineOf(node: ShareNode): Generator<ShareNode> {
  for (let each = node; each.parent; each = each.parent) yield each;
}

/** Each project and user that had a job, those with the largest share first. */
export function portionsOf({ runs, queued, pool: { projects } }: Outcome): Portion[] {
  const tree = new ShareTree(projects, []);
  const below = new Map<ShareNode, Run[]>();
  const competing = new Set<ShareNode>();
  const enter = (job: Job, run?: Run): void => {
    const user = tree.user(projectName(job.project), job.user);
    const competes = isDynamic(projects, job);
    for (const node of lineOf(user)) {
      ensure(below, node, () => []).push(...(run ? [run] : []));
      if (competes) competing.add(node);
    }
    if (run && competes) tree.add(user, usageOf(run));
  };
  for (const run of runs) enter(run.job, run);
  for (const job of queued) enter(job);

  const contested = new Map<ShareNode | undefined, number>();
  for (const { parent, shares } of competing) contested.set(parent, (contested.get(parent) ?? 0) + shares);
  const targetOf = (node: ShareNode): number =>
    [...lineOf(node)].reduce((part, { parent, shares }) => (part * shares) / (contested.get(parent) || 1), 1);
  return [...below]
    .map(([node, theirs]) => ({
      project: decodeURIComponent(node.project),
      user: node.user,
      runs: theirs,
      share: competing.has(node) ? node.usage / (tree.root.usage || 1) : undefined,
      target: competing.has(node) && !node.sharesParent ? targetOf(node) : undefined,
    }))
    .sort(
      (a, b) =>
        (b.share ?? -1) - (a.share ?? -1) ||
        compareText(a.project, b.project) ||
        compareText(a.user ?? '', b.user ?? ''),
    );
}
