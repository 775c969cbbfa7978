import type { PlacementFunction } from './function.ts';

/** Fills the hosts in the order of the topology. */
export const firstFit: PlacementFunction = {
  *hosts(finder, zone) {
    for (let host = finder.next(zone.from, zone.to); host; host = finder.next(host.to, zone.to)) {
      do yield host;
      while (finder.takes(host));
    }
  },
};
