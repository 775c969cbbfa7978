import type { ProjectSpec } from '../../model/kinds/project.ts';
import { own } from '../../model/records.ts';
import { accountKey } from './usage.ts';

export interface UserUsage {
  project: string;
  user: string;
  usage: number;
}

/**
 * A project, or a user within one. Users are siblings of their project's child projects. A project with
 * `shares: parent` has no node: what it holds hangs from the project above it.
 */
export interface ShareNode {
  project: string;
  user?: string;
  shares: number;
  /** A user with `shares: parent`, whose `shares` is 0: they stand where their project stands. */
  sharesParent?: boolean;
  usage: number;
  parent?: ShareNode;
  children: ShareNode[];
  /** Sum of the children's shares. */
  childShares: number;
}

export class ShareTree {
  readonly root: ShareNode = { project: '', shares: 1, usage: 0, children: [], childShares: 0 };
  readonly users = new Map<string, ShareNode>();
  readonly #projects = new Map<string, ShareNode>();

  /** Usage in a project that no longer exists is left out. */
  constructor(
    readonly specs: ReadonlyMap<string, ProjectSpec>,
    usages: Iterable<UserUsage>,
  ) {
    for (const [name, spec] of specs) {
      this.project(name);
      for (const user of Object.keys(spec.users ?? {})) this.user(name, user);
    }
    for (const { project, user, usage } of usages) if (specs.has(project)) this.add(this.user(project, user), usage);
  }

  /** A user whom the project does not list has one share. */
  user(project: string, user: string): ShareNode {
    const key = accountKey(project, user);
    const known = this.users.get(key);
    if (known) return known;
    const shares = own(this.specs.get(project)?.users, user) ?? 1;
    const part = shares === 'parent' ? { shares: 0, sharesParent: true } : { shares };
    const node = attach(this.project(project), { project, user, ...part });
    this.users.set(key, node);
    return node;
  }

  add(user: ShareNode, usage: number): void {
    for (let node: ShareNode | undefined = user; node; node = node.parent) node.usage += usage;
  }

  /** The names from the top project down to this one. */
  lineOf(project: string): string[] {
    const line = new Set<string>();
    for (let name: string | undefined = project; name !== undefined && this.specs.has(name) && !line.has(name); ) {
      line.add(name);
      name = this.specs.get(name)?.parent;
    }
    return [...line].reverse();
  }

  /** The node that a project's users hang from. */
  project(name: string, below = new Set<string>()): ShareNode {
    const known = this.#projects.get(name);
    if (known) return known;
    const { parent, shares = 1 } = this.specs.get(name) ?? {};
    // Two changes that were each valid can race into a loop of parents; the loop is cut here.
    const nested = parent !== undefined && this.specs.has(parent) && !below.add(name).has(parent);
    const above = nested ? this.project(parent, below) : this.root;
    const node = shares === 'parent' ? above : attach(above, { project: name, shares });
    this.#projects.set(name, node);
    return node;
  }
}

function attach(parent: ShareNode, fields: Pick<ShareNode, 'project' | 'user' | 'shares' | 'sharesParent'>): ShareNode {
  const { project, user, shares, sharesParent } = fields;
  // A spread here would take V8's slow path, and each cycle builds the whole tree.
  const node: ShareNode = { project, user, shares, sharesParent, usage: 0, parent, children: [], childShares: 0 };
  parent.children.push(node);
  parent.childShares += node.shares;
  return node;
}

/** A node's part of its siblings' shares. */
export const partOfShares = ({ shares, parent }: ShareNode): number =>
  parent && shares > 0 ? shares / parent.childShares : 0;
