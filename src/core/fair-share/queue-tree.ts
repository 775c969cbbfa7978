import type { ProjectSpec } from '../../model/kinds/project.ts';
import { cached } from '../../model/records.ts';
import { type ShareNode, ShareTree } from './share-tree.ts';

const parentsIn = cached(
  (specs: ReadonlyMap<string, ProjectSpec>) => new Set([...specs.values()].map(({ parent }) => parent)),
);

/** The tree that orders the queue. Shares divide what quotas leave, so usage within a quota sets no relative back. */
export class QueueTree extends ShareTree {
  override add(user: ShareNode, usage: number): void {
    const { project, parent } = user;
    if (!this.specs.get(project)?.quota) {
      super.add(user, usage);
      return;
    }
    user.usage += usage;
    this.root.usage += usage;
    if (parent?.project === project && !parentsIn(this.specs).has(project)) parent.usage += usage;
  }
}
