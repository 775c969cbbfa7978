import type { Kind } from '../../zones/kinds.ts';
import type { Host, Zone } from '../../zones/tree.ts';
import type { Finder } from '../finder.ts';
import { kindsInTurn, stranding } from './devices.ts';
import { firstFit } from './first-fit.ts';
import type { PlacementFunction } from './function.ts';

/** The hosts that are compared for one instance, shared out among the kinds. */
const COMPARED = 16;

/** The first few hosts of one kind that can take an instance. */
class Shortlist {
  #hosts: Host[] = [];
  #from: number;

  constructor(
    readonly finder: Finder,
    readonly zone: Zone,
    readonly kind: Kind,
    readonly length: number,
  ) {
    this.#from = zone.from;
  }

  current(): readonly Host[] {
    const { finder, zone, kind } = this;
    this.#hosts = this.#hosts.filter((host) => finder.takes(host));
    while (this.#hosts.length < this.length && this.#from < zone.to) {
      const host = finder.next(this.#from, zone.to, kind);
      this.#from = (host ?? zone).to;
      if (host) this.#hosts.push(host);
    }
    return this.#hosts;
  }
}

function leastStranding(lists: readonly Shortlist[]): Host | undefined {
  let best: { host: Host; cost: number } | undefined;
  for (const list of lists) {
    for (const host of list.current()) {
      const cost = stranding(list.finder, host, list.kind);
      if (!best || cost < best.cost || (cost === best.cost && host.from < best.host.from)) best = { host, cost };
    }
  }
  return best?.host;
}

function* keepingDevices(finder: Finder, zone: Zone): Generator<Host> {
  for (const kinds of kindsInTurn(finder)) {
    const length = Math.ceil(COMPARED / kinds.length);
    const lists = kinds.map((kind) => new Shortlist(finder, zone, kind, kind.devices.length > 0 ? length : 1));
    for (let host = leastStranding(lists); host; host = leastStranding(lists)) yield host;
  }
}

/** Fills the hosts in order, but leaves devices, and the cpu and memory that go with them, to those who need them. */
export const pack: PlacementFunction = {
  hosts: (finder, zone) =>
    finder.ground.room.kinds.some(({ devices }) => devices.length > 0)
      ? keepingDevices(finder, zone)
      : firstFit.hosts(finder, zone),
};
