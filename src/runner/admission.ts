import { addTo, shortResource } from '../core/amounts.ts';
import type { DriverName } from '../model/fields.ts';
import type { Reason } from '../model/problems.ts';
import { formatAmount, formatInstant, SECOND } from '../model/quantity.ts';
import { ensure, must, own } from '../model/records.ts';
import { instanceId, type TicketSet } from '../model/tickets.ts';
import type { Lease, Terms } from './journal.ts';

export interface Site {
  runner: string;
  drivers: readonly DriverName[];
  now: number;
}

/** The site's last word on the orders of one call. It changes nothing: the caller journals `changed`. */
export class Admission {
  readonly changed = new Map<string, Lease>();
  readonly #used = new Map<string, Record<string, number>>();

  constructor(
    private readonly leases: ReadonlyMap<string, Lease>,
    private readonly site: Site,
  ) {
    for (const { terms, end } of leases.values()) if (terms && !end) this.#occupy(terms);
  }

  /** Gives leases to all the set's new instances or to none, and new terms to those that have one. */
  present(claims: TicketSet, forged?: Reason): void {
    const fresh: { serial: number; terms: Terms }[] = [];
    for (const { serial, terms } of termsIn(claims)) {
      const known = this.#find(claims.uid, serial);
      if (!known) fresh.push({ serial, terms });
      else if (!forged && claims.aud === this.site.runner && !known.end) this.#put({ ...known, terms });
    }
    const reason =
      forged ??
      this.#whyRefused(
        claims,
        fresh.map(({ terms }) => terms),
      );
    for (const { serial, terms } of fresh) {
      if (reason) this.#put({ ...this.#unstarted(claims.uid, serial), reason });
      else {
        this.#occupy(terms);
        this.#put({ uid: claims.uid, serial, terms, run: { number: 0, launch: terms.launch } });
      }
    }
  }

  /** A recall of an unknown instance is recorded too, as the answer that the ledger waits for. */
  recall(uid: string, serial: number): void {
    const known = this.#find(uid, serial);
    if (!known?.end) this.#put(known ? { ...known, recalled: true } : this.#unstarted(uid, serial));
  }

  #whyRefused(claims: TicketSet, fresh: readonly Terms[]): Reason | undefined {
    const { runner, drivers, now } = this.site;
    if (claims.aud !== runner) return { code: 'other-runner', message: `it is for runner ${claims.aud}` };
    const deadline = Math.min(claims.exp, claims.redeemBy) * SECOND;
    if (now >= deadline)
      return { code: 'ticket-expired', message: `it had to be redeemed by ${formatInstant(deadline)}` };
    const foreign = fresh.find(({ driver }) => !drivers.includes(driver));
    if (foreign) return { code: 'no-driver', message: `this runner has no ${foreign.driver} driver` };

    const wanted = new Map<string, Record<string, number>>();
    for (const { host, amounts } of fresh)
      addTo(
        ensure(wanted, host, () => ({})),
        amounts,
      );
    for (const { host, capacity } of claims.tickets) {
      const need = wanted.get(host) ?? {};
      const free = addTo({ ...capacity }, this.#used.get(host) ?? {}, -1);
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
  }

  #occupy({ host, amounts }: Terms): void {
    addTo(
      ensure(this.#used, host, () => ({})),
      amounts,
    );
  }
}

function termsIn({
  project,
  slice,
  groups,
  tickets,
  exp,
  graceSeconds,
}: TicketSet): { serial: number; terms: Terms }[] {
  const times = { endsAt: Math.round(exp * SECOND), graceMs: graceSeconds * SECOND };
  return tickets.flatMap(({ host, driver, instances }) =>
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
      },
    })),
  );
}
