import type { Host, Zone } from '../../zones/tree.ts';
import type { Finder } from '../finder.ts';
import type { Group } from '../group.ts';
import type { Seating } from '../seating.ts';

/** Says where a slice would rather be. It only chooses among what the rules allow, so it cannot break one. */
export interface PlacementFunction {
  /** The order in which the groups choose. By default, that of the slice. */
  order?(groups: readonly Group[]): Group[];
  /** Structure-aware: zones to try a whole group in, best first, before the pool at large. */
  zones?(group: Group, seating: Seating): Iterable<Zone>;
  /**
   * Demand-aware: a host of `zone` for each next instance, for as long as `finder` has any.
   * An instance is put on each host before the next is asked for.
   */
  hosts(finder: Finder, zone: Zone): Iterable<Host>;
}
