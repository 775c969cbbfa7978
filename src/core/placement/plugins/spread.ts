import type { Kind } from '../../zones/kinds.ts';
import type { Host, Zone } from '../../zones/tree.ts';
import type { Finder } from '../finder.ts';
import { kindsInTurn } from './devices.ts';
import type { PlacementFunction } from './function.ts';

/** Each host once: those with the most room, then those with at least half as much, and so on. */
function* roomiestFirst(finder: Finder, zone: Zone, kinds: readonly Kind[], seen: Set<Host>): Generator<Host> {
  const most = Math.max(0, ...kinds.map((kind) => finder.mostOnOne(zone, kind)));
  for (let times = most; times > 0; times = Math.floor(times / 2)) {
    for (const kind of kinds) {
      const next = (from: number): Host | undefined => finder.next(from, zone.to, kind, times);
      for (let host = next(zone.from); host; host = next(host.to)) {
        if (seen.has(host)) continue;
        seen.add(host);
        yield host;
      }
    }
  }
}

/** Gives every host one instance before any gets a second. Hosts with devices that it does not need come last. */
export const spread: PlacementFunction = {
  *hosts(finder, zone) {
    for (const kinds of kindsInTurn(finder)) {
      const round = new Set<Host>();
      yield* roomiestFirst(finder, zone, kinds, round);
      while (round.size > 0) {
        for (const host of round) {
          if (finder.takes(host)) yield host;
          else round.delete(host);
        }
      }
    }
  },
};
