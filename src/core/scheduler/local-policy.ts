import type { Reason } from '../../model/problems.ts';
import { type Amounts, formatAmounts } from '../../model/quantity.ts';
import { mapValues } from '../../model/records.ts';
import { addTo, shortResource } from '../amounts.ts';
import type { Holding } from '../fair-share/usage.ts';
import type { Demand } from '../placement/demand.ts';
import type { Ground } from '../placement/group.ts';
import { type Placement, place } from '../placement/place.ts';
import type { PoolState } from '../pool/state.ts';
import type { Room } from '../zones/room.ts';
import type { Host } from '../zones/tree.ts';

// The pool as one project sees it, once sites have had their say.

/** Looks at a room in which no host has more free than its `limits`. */
export function limitedTo<T>(room: Room, limits: Iterable<readonly [Host, Amounts]>, look: () => T): T {
  const hidden: Holding[] = [];
  try {
    for (const [host, most] of limits) {
      const amounts = mapValues(most, (amount, resource) => Math.max(0, room.free(host, resource) - amount));
      room.take(host, amounts, 1);
      hidden.push({ host, amounts });
    }
    return look();
  } finally {
    for (const { host, amounts } of hidden) room.take(host, amounts, -1);
  }
}

function* limitsOf({ parts, layout }: PoolState, project: string, room: Room): Generator<[Host, Amounts]> {
  for (const host of parts.hosts) {
    const caps = parts.capsOn(host, project);
    if (room === layout.empty) for (const { most } of caps) yield [host, most];
    else if (caps.length > 0) yield [host, parts.freeFor(host, project, room)];
  }
}

/** Looks at the ground without the hosts, and the parts of hosts, that are not for a project. */
export function seenBy<T>(state: PoolState, project: string, ground: Ground, look: (ground: Ground) => T): T {
  const { parts } = state;
  if (parts.areWhole) return look(ground);
  const open = (host: Host): boolean => ground.open(host) && parts.admits(host, project);
  return limitedTo(ground.room, limitsOf(state, project, ground.room), () => look({ ...ground, open }));
}

function obstacleTo(
  state: PoolState,
  project: string,
  demands: readonly Demand[],
  found: Placement,
  room: Room,
): string | undefined {
  const limits = [...limitsOf(state, project, room)];
  const needs = new Map<Host, Record<string, number>>();
  for (const { group, amounts } of demands) {
    for (const host of found.get(group) ?? []) needs.set(host, addTo(needs.get(host) ?? {}, amounts));
  }
  const barred = [...needs.keys()].find((host) => !state.parts.admits(host, project));
  if (barred) return `the site of ${barred.address} does not admit ${project}`;
  for (const [host, most] of limits) {
    const short = shortResource(needs.get(host) ?? {}, most);
    const left = short && formatAmounts({ [short]: most[short] ?? 0 });
    if (left)
      return `${host.address} ${state.parts.capsOn(host, project).at(-1)?.cause}, and has ${left} for ${project}`;
  }
  return undefined;
}

/** Where sites' policies are all that keeps the demands off this ground. */
export function whyKeptOut(
  state: PoolState,
  project: string,
  demands: readonly Demand[],
  ground: Ground,
): Reason | undefined {
  if (state.parts.areWhole || seenBy(state, project, ground, (seen) => place(demands, seen))) return undefined;
  const found = place(demands, ground);
  const obstacle = found && obstacleTo(state, project, demands, found, ground.room);
  return obstacle ? { code: 'site-policy', message: `it would fit, but ${obstacle}` } : undefined;
}
