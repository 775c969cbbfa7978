import type { Algorithm } from '../../model/kinds/policy.ts';
import { compareText } from '../../model/records.ts';
import type { ShareRow, Shares } from '../../model/usage.ts';
import { classicStanding } from './classic.ts';
import { factors, levelShare } from './fair-tree.ts';
import { partOfShares, type ShareNode, type ShareTree } from './share-tree.ts';

const part = (amount: number, whole = 0): number => (whole > 0 ? amount / whole : 0);

type Figures = Omit<ShareRow, 'project' | 'user' | 'depth' | 'factor'>;

/** As in sshare, Fair Tree's figures are parts of the level above, and multifactor's are parts of the pool. */
function figuresOf(node: ShareNode, total: number, algorithm: Algorithm): Figures {
  const { usage, parent, sharesParent } = node;
  const raw = { shares: sharesParent ? ('parent' as const) : node.shares, usage, normUsage: part(usage, total) };
  if (algorithm === 'multifactor') {
    const { normShares, effectiveUsage } = classicStanding(node);
    return { ...raw, normShares, effectiveUsage };
  }
  const effectiveUsage = part(usage, parent?.usage);
  if (sharesParent) return { ...raw, normShares: parent?.parent ? partOfShares(parent) : 1, effectiveUsage };
  const level = levelShare(node);
  return { ...raw, normShares: partOfShares(node), effectiveUsage, levelFS: Number.isFinite(level) ? level : 'inf' };
}

/** Which lines to show. The figures are those of the whole tree either way. */
export interface ShareView {
  /** Only this project with its users, and the lines of the projects above it. */
  project?: string;
  /** And all that lies below it. */
  below?: boolean;
}

/** The tree as `sshare -l` prints it. */
export function shareTable(tree: ShareTree, algorithm: Algorithm, view: ShareView = {}): Shares {
  const total = tree.root.usage;
  const lines = new Map([...tree.specs.keys()].map((name) => [name, tree.lineOf(name)]));
  const lineOf = (project: string): string[] => lines.get(project) ?? [project];
  // No name has a space, so this puts each project straight after the one above it.
  const place = ({ project, user = '' }: ShareRow): string => `${lineOf(project).join(' ')}  ${user}`;
  const inOrder = (rows: ShareRow[]): ShareRow[] => rows.sort((a, b) => compareText(place(a), place(b)));
  const isOpen = (project: string): boolean =>
    view.project === undefined || (view.below ? lineOf(project).includes(view.project) : project === view.project);

  const used = new Map<string, number>();
  for (const { project, usage } of tree.users.values())
    for (const name of lineOf(project)) used.set(name, (used.get(name) ?? 0) + usage);
  const nodeOf = (project: string): ShareNode => {
    const node = tree.project(project);
    if (node.project === project) return node;
    // It has `shares: parent`, and so no node. Its line reads like that of such a user.
    const usage = used.get(project) ?? 0;
    return { project, shares: 0, sharesParent: true, usage, parent: node, children: [], childShares: 0 };
  };

  const projects = [...lines]
    .filter(([project]) => isOpen(project) || lineOf(view.project ?? '').includes(project))
    .map(([project, line]) => ({ project, depth: line.length - 1, ...figuresOf(nodeOf(project), total, algorithm) }));
  const users = [...factors(tree, algorithm)]
    .filter(([{ project }]) => isOpen(project))
    .map(([node, factor]) => {
      const { project, user } = node;
      return { project, user, factor, depth: lineOf(project).length, ...figuresOf(node, total, algorithm) };
    });
  return { algorithm, users: inOrder(users), projects: inOrder(projects) };
}
