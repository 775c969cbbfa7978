import type { Algorithm } from '../../model/kinds/policy.ts';
import { classicFactor } from './classic.ts';
import { partOfShares, type ShareNode, type ShareTree } from './share-tree.ts';

// Slurm's Fair Tree: siblings are ordered by share over usage, and every user of a better project
// outranks every user of a worse one.

/** A node's part of its siblings' shares, over its part of their usage. `shares: parent` comes first. */
export function levelShare(node: ShareNode): number {
  const { shares, sharesParent, usage, parent } = node;
  if (sharesParent) return Number.POSITIVE_INFINITY;
  if (shares === 0 || !parent) return 0;
  return usage === 0 ? Number.POSITIVE_INFINITY : partOfShares(node) / (usage / parent.usage);
}

const isTie = (a: number, b: number): boolean => a === b || Math.abs(a - b) <= 1e-12 * Math.min(a, b);

/** Nodes in groups of equals, best first. */
function tiers(nodes: readonly ShareNode[]): ShareNode[][] {
  const scored = nodes.map((node) => ({ node, score: levelShare(node) }));
  scored.sort((a, b) => (a.score === b.score ? 0 : b.score - a.score));
  const groups: ShareNode[][] = [];
  scored.forEach(({ node, score }, i) => {
    const before = scored[i - 1];
    if (before && isTie(before.score, score)) groups.at(-1)?.push(node);
    else groups.push([node]);
  });
  return groups;
}

/**
 * The users below `nodes` that `counts` admits, in groups of equals, best first. The children of tied
 * projects are merged, and a user who ties with a project ties with that project's best user.
 */
export function* rankUsers(nodes: readonly ShareNode[], counts: (node: ShareNode) => boolean): Generator<ShareNode[]> {
  for (const tier of tiers(nodes.filter(counts))) {
    let users = tier.filter((node) => node.user !== undefined);
    const merged = tier.flatMap((node) => node.children);
    for (const inner of rankUsers(merged, counts)) {
      yield [...users, ...inner];
      users = [];
    }
    if (users.length > 0) yield users;
  }
}

/** Each user's FairShare factor. By Fair Tree it is 1 for the first, and falls by 1 / users with each rank. */
export function factors(tree: ShareTree, algorithm: Algorithm = 'fair-tree'): Map<ShareNode, number> {
  if (algorithm === 'multifactor') return new Map([...tree.users.values()].map((user) => [user, classicFactor(user)]));
  const result = new Map<ShareNode, number>();
  for (const equals of rankUsers(tree.root.children, () => true)) {
    const factor = 1 - result.size / tree.users.size;
    for (const user of equals) result.set(user, factor);
  }
  return result;
}
