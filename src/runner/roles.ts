import type { Driver, Role, Run } from '../drivers/driver.ts';
import { canonical } from '../model/records.ts';
import type { Lease, Terms } from './journal.ts';

/** The part of `failoverMs` for which one answered call vouches. The rest allows for the control plane's clocks. */
const VOUCHED_PART = 2 / 3;
const CALLS_PER_FAILOVER = 6;

export const callEveryMs = ({ failoverMs = Number.POSITIVE_INFINITY }: Terms): number =>
  failoverMs / CALLS_PER_FAILOVER;

/** One run of one instance, for as long as its runner stays in touch without a break. Times are by the runner's own clock. */
interface Candidacy {
  id: string;
  run: number;
  vouchedMs: number;
  until: number;
}

/**
 * Tells instances their roles. The control plane promotes a candidacy, and takes the role away after `failoverMs`
 * without a call. A candidacy lapses sooner than that, and never resumes, so an order that comes late has no effect.
 * None is journaled: a runner that starts again cannot know that there was no break.
 */
export class Roles {
  readonly #candidacies = new Map<string, Candidacy>();
  readonly #told = new Map<string, string>();
  /** When the last call that was answered set out. */
  #calledAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly world: { now(): number; randomId(): string }) {}

  answered(calledAt: number): void {
    this.#calledAt = calledAt;
    const now = this.world.now();
    for (const candidacy of this.#candidacies.values()) {
      if (now < candidacy.until) candidacy.until = calledAt + candidacy.vouchedMs;
    }
  }

  /** Returns the lease with the candidacy to report, only once the instance has been told: that report can free its role. */
  async review(driver: Driver, run: Run, lease: Lease, terms: Terms): Promise<Lease> {
    const { instance } = run;
    const isUp = run.started && lease.run.killAt === undefined && !lease.end && lease.ready !== false;
    if (isUp) this.#renew(run, (terms.failoverMs ?? 0) * VOUCHED_PART);
    else this.#candidacies.delete(instance);
    const candidacy = this.#candidacies.get(instance);

    if (run.started && !lease.end) {
      const role = this.#roleOf(candidacy, terms);
      const text = canonical([run.number, role]);
      if (this.#told.get(instance) !== text) await driver.tell(run, role);
      this.#told.set(instance, text);
    } else this.#told.delete(instance);
    const id = isUp ? (candidacy?.id ?? lease.candidacy) : undefined;
    return id === lease.candidacy ? lease : { ...lease, candidacy: id };
  }

  #renew({ instance, number }: Run, vouchedMs: number): void {
    const now = this.world.now();
    const known = this.#candidacies.get(instance);
    if (known?.run === number && now < known.until) return;
    const until = this.#calledAt + vouchedMs;
    if (now < until) this.#candidacies.set(instance, { id: this.world.randomId(), run: number, vouchedMs, until });
    else if (known?.run !== number) this.#candidacies.delete(instance);
  }

  #roleOf(candidacy: Candidacy | undefined, { promotion }: Terms): Role {
    if (!candidacy || promotion?.candidacy !== candidacy.id) return { role: 'backup' };
    if (this.world.now() >= candidacy.until) return { role: 'backup', lapsedTerm: promotion.term };
    return { role: 'active', term: promotion.term, until: Math.floor(candidacy.until) };
  }
}
