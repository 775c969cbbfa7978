import type { Scaling } from '../../model/kinds/service.ts';
import { parseTime } from '../../model/quantity.ts';
import { sum } from '../../model/records.ts';

/** What a service that scales itself remembers. */
export interface Scale {
  replicas: number;
  /** What its spec said. A change of that is a person's, and counts. */
  asked?: number;
  /** Since when fewer would have done, and the most that were needed in that time. */
  fewer?: { since: number; most: number };
}

export const loadOf = ({ metric }: Scaling): number | undefined => metric && sum(metric);

/**
 * Grows at once, and shrinks only to the most that was needed during `downAfter`, so a load that swings does not make it
 * flap. The load is a total, so instances that have yet to report do not skew it. With no load reported, it stays as it is.
 */
export function rescale(
  scaling: Scaling,
  before: Scale | undefined,
  asked: number | undefined,
  now: number,
): { scale: Scale; wakeAt?: number } {
  const { min = 1, max, target, downAfter = '5m' } = scaling;
  const bounded = (replicas: number): number => Math.min(max, Math.max(min, replicas));
  const known = before?.asked === asked ? before : undefined;
  const replicas = bounded(known?.replicas ?? asked ?? min);
  const load = loadOf(scaling);
  // The margin is for sums such as 0.1 + 0.2.
  const needed = load === undefined ? replicas : bounded(Math.ceil(load / target - 1e-9));
  if (needed >= replicas) return { scale: { replicas: needed, asked } };
  const { since = now, most = needed } = known?.fewer ?? {};
  const fewer = { since, most: Math.min(replicas, Math.max(most, needed)) };
  const wakeAt = since + parseTime(downAfter);
  return now < wakeAt
    ? { scale: { replicas, asked, fewer }, wakeAt }
    : rescale(scaling, { replicas: fewer.most, asked }, asked, now);
}
