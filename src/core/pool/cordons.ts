import type { Cordon } from '../../model/ledger.ts';
import { addTo } from '../amounts.ts';
import type { Room } from '../zones/room.ts';
import type { Zone } from '../zones/tree.ts';

/** By address. */
export type Cordons = ReadonlyMap<string, Cordon>;

/** The cordon on a zone or host, or on the nearest zone above it that has one. */
export function cordonOver(cordons: Cordons, start: Zone | undefined): Cordon | undefined {
  if (cordons.size === 0) return undefined;
  for (let zone = start; zone; zone = zone.parent) {
    const cordon = cordons.get(zone.address);
    if (cordon) return cordon;
  }
  return undefined;
}

/** What is free on cordoned hosts. */
export function cordonedRoom(cordons: Cordons, room: Room): Record<string, number> {
  const total: Record<string, number> = {};
  for (const address of cordons.keys()) {
    const zone = room.tree.zone(address);
    if (!zone || cordonOver(cordons, zone.parent)) continue;
    for (const host of room.tree.hostsIn(zone)) {
      for (const resource in host.capacity) addTo(total, { [resource]: room.free(host, resource) });
    }
  }
  return total;
}
