import { ensure } from '../../model/records.ts';
import { Footprint } from '../zones/footprint.ts';
import { ancestorAt, type Host, type Zone } from '../zones/tree.ts';
import { Balance } from './balance.ts';
import { Finder } from './finder.ts';
import { balanceDepth, boundsPaths, type Ground, type Group, ownTie } from './group.ts';

interface Seat {
  group: Group;
  host: Host;
  /** It took one of the extras of `balance`. */
  isExtra: boolean;
}

/**
 * The hosts that a slice's new instances have so far, held in the room until they are taken back. Its finders offer only
 * hosts that keep `balance` and every tie to the instances already there, so no seating can break those rules.
 */
export class Seating {
  /** The work done so far, in steps of about the time that comparing two zones takes. */
  steps = 0;
  readonly #seats: Seat[] = [];
  /** Of the groups that a rule reads, standing instances included. */
  readonly #footprints = new Map<Group, Footprint>();
  readonly #balances = new Map<Group, { extras: number; byScope: Map<Zone, Balance> }>();

  constructor(
    readonly groups: readonly Group[],
    readonly ground: Ground,
  ) {
    for (const group of groups) {
      if (group.balance !== undefined) this.#balances.set(group, { extras: 0, byScope: new Map() });
      if (group.balance !== undefined || group.ties.size > 0) {
        this.#footprints.set(group, new Footprint(group.demand.standing));
      }
    }
  }

  get size(): number {
    return this.#seats.length;
  }

  addedTo(group: Group): Host[] {
    const hosts: Host[] = [];
    for (const seat of this.#seats) if (seat.group === group) hosts.push(seat.host);
    return hosts;
  }

  hostsOf(group: Group): Host[] {
    return [...group.demand.standing, ...this.addedTo(group)];
  }

  add(group: Group, host: Host): void {
    const balance = this.balanceOf(group, host);
    const isExtra = balance !== undefined && this.#heldBeside(group, host) === balance.level;
    this.#seats.push({ group, host, isExtra });
    if (isExtra) this.#countExtra(group, 1);
    this.#footprints.get(group)?.add(host);
    this.ground.room.take(host, group.demand.amounts, 1);
    this.steps += 10;
  }

  /** Takes back all but the first `size` instances. */
  rewind(size: number): void {
    for (const { group, host, isExtra } of this.#seats.splice(size)) {
      if (isExtra) this.#countExtra(group, -1);
      this.#footprints.get(group)?.pop();
      this.ground.room.take(host, group.demand.amounts, -1);
    }
  }

  /** The finder gives up once it has passed over `patience` zones for being too far away. */
  finder(group: Group, patience = Number.POSITIVE_INFINITY): Finder {
    if (!this.#footprints.has(group)) return new Finder(group, this.ground);
    let passed = 0;
    return new Finder(group, this.ground, (host) => {
      this.steps += 2 + 3 * group.ties.size;
      const taken = this.#taken(group, host);
      if (taken) return taken;
      const far = this.#far(group, host);
      return far && ++passed > patience ? this.ground.room.tree.root : far;
    });
  }

  /** The zone that the group's instances must share with those already there, if there is one. */
  anchorOf(group: Group): Zone | undefined {
    let anchor: Zone | undefined;
    for (const [other, { together }] of group.ties) {
      const host = this.#footprints.get(other)?.hosts[0];
      if (host && together > (anchor?.depth ?? 0)) anchor = ancestorAt(host, together);
    }
    return anchor;
  }

  /** How the group is divided, if it is to lie in `zone` or, where it is `together`, around it. */
  balanceOf(group: Group, zone: Zone): Balance | undefined {
    const { balance: depth } = group;
    const byScope = this.#balances.get(group)?.byScope;
    if (depth === undefined || !byScope) return undefined;
    const scope = ancestorAt(zone, ownTie(group).together);
    return ensure(byScope, scope, () => new Balance(new Finder(group, this.ground), scope, depth));
  }

  /** A zone around `host` that has had its share, by `spread`, `apart` or `balance`. */
  #taken(group: Group, host: Host): Zone | undefined {
    for (const [other, { apart }] of group.ties) {
      const zone = apart === undefined ? undefined : ancestorAt(host, apart);
      if (zone && this.#footprints.get(other)?.countIn(zone)) return zone;
    }
    const balance = this.balanceOf(group, host);
    if (!balance) return undefined;
    const mayBeExtra = (this.#balances.get(group)?.extras ?? 0) < balance.extras;
    return this.#heldBeside(group, host) < balance.level + Number(mayBeExtra) ? undefined : balanceZone(group, host);
  }

  /** A zone around `host` that is too far from an instance, by `together` or a bound. */
  #far(group: Group, host: Host): Zone | undefined {
    // A host that has one of the group's instances is known to be near enough.
    const isKnown = this.#footprints.get(group)?.countIn(host);
    for (const [other, tie] of group.ties) {
      const footprint = this.#footprints.get(other);
      if (!footprint) continue;
      const zone = ancestorAt(host, tie.together);
      if (footprint.countIn(zone) < footprint.hosts.length) return zone;
      const far = !isKnown && boundsPaths(tie) && footprint.outOfReach(host, tie);
      if (far) return far;
    }
    return undefined;
  }

  #heldBeside(group: Group, host: Host): number {
    return this.#footprints.get(group)?.countIn(balanceZone(group, host)) ?? 0;
  }

  #countExtra(group: Group, change: number): void {
    const state = this.#balances.get(group);
    if (state) state.extras += change;
  }
}

const balanceZone = (group: Group, host: Host): Zone => ancestorAt(host, balanceDepth(group));
