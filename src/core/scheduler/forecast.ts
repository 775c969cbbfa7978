import { PriorityQueue } from 'js-sdsl';
import { holdsCapacity, type SliceRecord } from '../../model/ledger.ts';
import type { Amounts } from '../../model/quantity.ts';
import { mapValues } from '../../model/records.ts';
import { addTo } from '../amounts.ts';
import type { Holding } from '../fair-share/usage.ts';
import { demandsOf } from '../placement/demand.ts';
import type { Placement } from '../placement/place.ts';
import { cordonOver } from '../pool/cordons.ts';
import type { Draft } from '../pool/draft.ts';
import { freeAt } from '../pool/slices.ts';
import type { Host } from '../zones/tree.ts';
import { endIfGranted, fitNow, mayDraw } from './fit.ts';
import { copyOf, type Drawn, draw } from './quota.ts';

/** Room that is taken from now, or from its reservation, until some time. */
export interface Hold {
  project: string;
  holdings: readonly Holding[];
  until: number;
}

export interface Reservation {
  slice: SliceRecord;
  at: number;
  /** What counts against quotas then, itself included. */
  drawn: Drawn;
  /** What its hosts have left then. */
  spare: Map<Host, Amounts>;
}

export function holdOf({ project, spec }: SliceRecord, placement: Placement, until: number): Hold {
  const holdings = demandsOf(spec).flatMap(({ group, amounts }) =>
    (placement.get(group) ?? []).map((host) => ({ host, amounts })),
  );
  return { project, holdings, until };
}

/** Walks a pool forward through the ends of its leases. It works on the pool's own room, and `rewind` puts that back. */
class Future {
  #now: number;
  readonly #drawn: Drawn;
  readonly #leases: Iterator<SliceRecord, undefined>;
  #nextLease: SliceRecord | undefined;
  readonly #planned = new PriorityQueue<Hold>([], (a, b) => a.until - b.until);
  readonly #taken: [Holding, number][] = [];

  constructor(private readonly draft: Draft) {
    this.#now = draft.now;
    this.#drawn = copyOf(draft.state, draft.state);
    this.#leases = draft.state.leasesByEnd();
    this.#nextLease = this.#leases.next().value;
  }

  hold(hold: Hold): void {
    for (const holding of hold.holdings) this.#take(hold.project, holding, 1);
    this.#planned.push(hold);
  }

  /** Moves on to the first time at which the slice fits, and holds its room from then. */
  reserve(slice: SliceRecord): Reservation | undefined {
    const { draft } = this;
    // After many failed searches it looks only at every twentieth part more of the ends, which may be a little late.
    for (let searches = 0, steps = 0; this.#now < endIfGranted(draft, slice, this.#now); ) {
      this.#release();
      const isLast = this.#nextEnd === Number.POSITIVE_INFINITY;
      if (mayDraw(draft, slice, this.#drawn) && (steps++ >= searches || isLast)) {
        const placement = fitNow(draft, slice, this.#drawn);
        if (placement) return this.#settle(slice, placement);
        searches = Math.floor(steps * 1.05);
      }
      if (isLast) break;
      this.#now = this.#nextEnd;
    }
    return undefined;
  }

  rewind(): void {
    for (const [{ host, amounts }, times] of this.#taken) this.draft.state.layout.free.take(host, amounts, -times);
  }

  get #nextEnd(): number {
    const lease = this.#nextLease ? freeAt(this.#nextLease) : Number.POSITIVE_INFINITY;
    return Math.min(lease, this.#planned.top()?.until ?? Number.POSITIVE_INFINITY);
  }

  #settle(slice: SliceRecord, placement: Placement): Reservation {
    const { state } = this.draft;
    const hold = holdOf(slice, placement, endIfGranted(this.draft, slice, this.#now));
    this.hold(hold);
    const left = (host: Host): Amounts => mapValues(host.capacity, (_, name) => state.layout.free.free(host, name));
    const spare = new Map(hold.holdings.map(({ host }) => [host, left(host)]));
    return { slice, at: this.#now, drawn: copyOf(state, this.#drawn), spare };
  }

  #release(): void {
    const { tree } = this.draft.state;
    for (let lease = this.#nextLease; lease && freeAt(lease) <= this.#now; lease = this.#nextLease) {
      for (const { host: address, amounts } of lease.instances.filter(holdsCapacity)) {
        const host = tree.host(address);
        if (host) this.#take(lease.project, { host, amounts }, -1);
      }
      this.#nextLease = this.#leases.next().value;
    }
    for (let hold = this.#planned.top(); hold && hold.until <= this.#now; hold = this.#planned.top()) {
      for (const holding of hold.holdings) this.#take(hold.project, holding, -1);
      this.#planned.pop();
    }
  }

  #take(project: string, holding: Holding, times: number): void {
    const { layout, cordons } = this.draft.state;
    layout.free.take(holding.host, holding.amounts, times);
    this.#taken.push([holding, times]);
    draw(this.#drawn, project, holding.amounts, times);
    if (cordonOver(cordons, holding.host)) addTo(this.#drawn.cordonedRoom, holding.amounts, -times);
  }
}

/** When and where slices would start, one after another, if every lease ran to its end and only `extra` were granted. */
export function foresee(draft: Draft, slices: readonly SliceRecord[], extra?: Hold): Reservation[] {
  const future = new Future(draft);
  try {
    if (extra) future.hold(extra);
    return slices.flatMap((slice) => future.reserve(slice) ?? []);
  } finally {
    future.rewind();
  }
}
