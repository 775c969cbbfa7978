import { partOfShares, type ShareNode } from './share-tree.ts';

// Slurm's classic fair share, which its multifactor priority uses. A user's factor depends only on the
// path to the root, so a light user of a heavy project can outrank a heavy user of a light one.

export interface ClassicStanding {
  /** The part of the whole pool that the node's shares stand for. */
  normShares: number;
  /** Its part of all usage, drawn towards its project's by its part of the shares. */
  effectiveUsage: number;
  /** All usage in the tree. */
  total: number;
}

export function classicStanding(node: ShareNode): ClassicStanding {
  if (!node.parent) return { normShares: 1, effectiveUsage: node.usage > 0 ? 1 : 0, total: node.usage };
  const above = classicStanding(node.parent);
  if (node.sharesParent) return above;
  const { total } = above;
  const [part, usage] = [partOfShares(node), total > 0 ? node.usage / total : 0];
  const effectiveUsage = node.parent.parent ? usage + (above.effectiveUsage - usage) * part : usage;
  return { normShares: above.normShares * part, effectiveUsage, total };
}

/** 1 without usage, 0.5 at exactly one's share, and 0 without shares. */
export function classicFactor(node: ShareNode): number {
  const { normShares, effectiveUsage } = classicStanding(node);
  return normShares > 0 ? 2 ** (-effectiveUsage / normShares) : 0;
}
