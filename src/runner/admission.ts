import { addTo, shortResource } from '../core/amounts.ts';
import type { DriverName } from '../model/fields.ts';
import type { Reason } from '../model/problems.ts';
import { formatAmount, formatInstant, SECOND } from '../model/quantity.ts';
import { ensure, groupBy, must, own } from '../model/records.ts';
import type { Order } from '../model/runners.ts';
import { instanceId, type TicketSet } from '../model/tickets.ts';
import { type Active, isActive, leastFree } from './capacity.ts';
import type { Lease, Terms } from './journal.ts';

export interface Site {
  runner: string;
  drivers: readonly DriverName[];
  now: number;
}

/** A ticket set, and why its signature is no good, if it is not. */
export interface Presented {
  claims: TicketSet;
  forged?: Reason;
}

/** The site's last word on the orders of one call. It changes nothing: the caller journals `changed`. */
export class Admission {
  readonly changed = new Map<string, Lease>();
  readonly #onHost = new Map<string, Map<string, Active>>();

  constructor(
    private readonly leases: ReadonlyMap<string, Lease>,
    private readonly site: Site,
  ) {
    for (const lease of leases.values()) this.#index(lease);
  }

  /** New terms and recalls go first, since the room that they give up may be what a new ticket is for. */
  take(sets: readonly Presented[], recalls: Order['recalls']): void {
    for (const { claims, forged } of sets) if (!forged && claims.aud === this.site.runner) this.#revise(claims);
    for (const { uid, serial } of recalls) this.#recall(uid, serial);
    for (const { claims, forged } of sets) this.#admit(claims, forged);
  }

  /** A recall of an unknown instance is recorded too, as the answer that the ledger waits for. */
  #recall(uid: string, serial: number): void {
    const known = this.#find(uid, serial);
    if (!known?.end) this.#put(known ? { ...known, recalled: true } : this.#unstarted(uid, serial));
  }

  #revise(claims: TicketSet): void {
    for (const { serial, terms } of termsIn(claims)) {
      const known = this.#find(claims.uid, serial);
      if (known && !known.end) this.#put({ ...known, terms });
    }
  }

  /** Gives leases to all the set's new instances, or to none. */
  #admit(claims: TicketSet, forged: Reason | undefined): void {
    const fresh = termsIn(claims).filter(({ serial }) => !this.#find(claims.uid, serial));
    if (fresh.length === 0) return;
    const reason =
      forged ??
      this.#whyRefused(
        claims,
        fresh.map(({ terms }) => terms),
      );
    for (const { serial, terms } of fresh) {
      if (reason) this.#put({ ...this.#unstarted(claims.uid, serial), reason });
      else this.#put({ uid: claims.uid, serial, terms, run: { number: 0, launch: terms.launch } });
    }
  }

  #whyRefused(claims: TicketSet, fresh: readonly Terms[]): Reason | undefined {
    const { runner, drivers, now } = this.site;
    if (claims.aud !== runner) return { code: 'other-runner', message: `it is for runner ${claims.aud}` };
    const deadline = Math.min(claims.exp, claims.redeemBy) * SECOND;
    if (now >= deadline)
      return { code: 'ticket-expired', message: `it had to be redeemed by ${formatInstant(deadline)}` };
    const foreign = fresh.find(({ driver }) => !drivers.includes(driver));
    if (foreign) return { code: 'no-driver', message: `this runner has no ${foreign.driver} driver` };

    const wanted = groupBy(fresh, ({ host }) => host);
    for (const { host, capacity } of claims.tickets) {
      const here = wanted.get(host) ?? [];
      if (!here[0]) continue;
      const need = here.reduce((total, { amounts }) => addTo(total, amounts), {} as Record<string, number>);
      const free = leastFree(capacity, [...(this.#onHost.get(host)?.values() ?? [])], here[0], now);
      const short = shortResource(need, free);
      if (short) {
        const [needs, has] = [need, free].map((amounts) => formatAmount(short, Math.max(0, amounts[short] ?? 0)));
        return { code: 'no-room', message: `needs ${needs} on ${host}; ${has} free` };
      }
    }
    return undefined;
  }

  #unstarted(uid: string, serial: number): Lease {
    return { uid, serial, run: { number: 0 }, end: { at: this.site.now, exited: false } };
  }

  #find(uid: string, serial: number): Lease | undefined {
    return this.changed.get(instanceId(uid, serial)) ?? this.leases.get(instanceId(uid, serial));
  }

  #put(lease: Lease): void {
    this.changed.set(instanceId(lease.uid, lease.serial), lease);
    this.#index(lease);
  }

  #index(lease: Lease): void {
    if (isActive(lease))
      ensure(this.#onHost, lease.terms.host, () => new Map()).set(instanceId(lease.uid, lease.serial), lease);
  }
}

function termsIn({
  project,
  slice,
  groups,
  tickets,
  startsAt,
  exp,
  graceSeconds,
}: TicketSet): { serial: number; terms: Terms }[] {
  const times = { endsAt: Math.round(exp * SECOND), graceMs: graceSeconds * SECOND };
  return tickets.flatMap(({ host, driver, capacity, instances }) =>
    instances.map(({ serial, ...seat }) => ({
      serial,
      terms: {
        project,
        slice,
        ...seat,
        host,
        driver,
        ...must(own(groups, seat.group), `group ${seat.group}`),
        ...times,
        ...(startsAt !== undefined && { startsAt: Math.round(startsAt * SECOND), capacity }),
      },
    })),
  );
}
