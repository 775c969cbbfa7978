import type { Amounts } from '../../../model/quantity.ts';
import { BASICS, type Kind } from '../../zones/kinds.ts';
import type { Room } from '../../zones/room.ts';
import type { Host } from '../../zones/tree.ts';
import type { Finder } from '../finder.ts';

/** First the kinds of host that have no device that the group can do without, and then the others. */
export function kindsInTurn({ ground, group }: Finder): Kind[][] {
  const isWanted = ({ devices }: Kind): boolean => devices.every((device) => group.demand.amounts[device]);
  return [ground.room.kinds.filter(isWanted), ground.room.kinds.filter((kind) => !isWanted(kind))];
}

/**
 * The devices that `host` would have free after `taken`, beyond those that still have their even part of its cpu,
 * memory and disk. Each counts as its share of the pool's, so the scarcer weighs more.
 */
function stranded(room: Room, host: Host, devices: readonly string[], taken: Amounts): number {
  const partLeft = (resource: string): number =>
    (room.free(host, resource) - (taken[resource] ?? 0)) / (host.capacity[resource] ?? 0);
  let served = 1;
  for (const basic of BASICS) if (host.capacity[basic]) served = Math.min(served, partLeft(basic));
  let total = 0;
  for (const device of devices) {
    const has = host.capacity[device];
    if (has) total += (Math.max(0, partLeft(device) - served) * has) / (room.tree.total[device] ?? has);
  }
  return total;
}

/** How much more one instance on `host` would strand. It is below 0 where the instance rescues a device. */
export const stranding = ({ ground: { room }, group }: Finder, host: Host, { devices }: Kind): number =>
  stranded(room, host, devices, group.demand.amounts) - stranded(room, host, devices, {});
