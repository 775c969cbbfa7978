import pLimit from 'p-limit';
import pMap from 'p-map';
import type { Driver, Run } from '../drivers/driver.ts';
import { SimulatedDriver } from '../drivers/simulated.ts';
import type { Clock } from '../model/clock.ts';
import type { DriverName } from '../model/fields.ts';
import { groupBy, messageOf, must } from '../model/records.ts';
import { instanceId } from '../model/tickets.ts';
import { type Active, heldBack, isActive } from './capacity.ts';
import type { Identity, Journal, JournalBatch, Lease, Terms } from './journal.ts';
import { Outbox } from './outbox.ts';
import { Roles } from './roles.ts';
import { nextStep, type Step } from './steps.ts';

export type Drivers = Partial<Record<DriverName, Driver>>;

export interface LeaseKeeperOptions {
  journal: Journal;
  drivers: Drivers;
  clock: Clock;
  randomId(): string;
  say(message: string): void;
  /** There is something new to report. */
  onNews(): void;
}

const idOf = ({ uid, serial }: Lease): string => instanceId(uid, serial);

/** A site's leases. It keeps the drivers in step with them whether or not the control plane can be reached. */
export class LeaseKeeper {
  readonly leases = new Map<string, Lease>();
  readonly outbox = new Outbox();
  readonly roles: Roles;
  /** Changes to leases go one at a time. */
  readonly exclusive = pLimit(1);
  /** An instance without an image only holds room, whatever its host's driver. */
  readonly #holder = new SimulatedDriver();

  constructor(
    public identity: Identity,
    leases: readonly Lease[],
    private readonly options: LeaseKeeperOptions,
  ) {
    this.roles = new Roles({ now: () => options.clock.now(), randomId: options.randomId });
    for (const lease of leases) this.#remember(lease);
  }

  /** By the control plane's clock. */
  now(): number {
    return this.options.clock.now() + this.identity.offsetMs;
  }

  active(): Active[] {
    return [...this.leases.values()].filter(isActive);
  }

  /** The journal first: nothing is started, or reported, that a crash could make the runner forget. */
  async commit(batch: JournalBatch): Promise<void> {
    const { identity, put = [], remove = [] } = batch;
    if (!identity && put.length + remove.length === 0) return;
    await this.options.journal.write(batch);
    this.identity = identity ?? this.identity;
    const news = put.filter((lease) => this.#remember(lease));
    for (const lease of remove) this.leases.delete(idOf(lease));
    if (news.length > 0) this.options.onNews();
  }

  /** Takes one step for every lease. Says whether anything was set going, so that another look is worth taking at once. */
  reconcile(): Promise<boolean> {
    return this.exclusive(async () => {
      let moved = false;
      for (const [driver, leases] of groupBy(this.active(), (lease) => this.#driverOf(lease))) {
        try {
          moved = (await this.#reconcileWith(must(driver, `${leases[0]?.terms.driver} driver`), leases)) || moved;
        } catch (error) {
          this.options.say(`could not look after ${leases[0]?.terms.driver} instances: ${messageOf(error)}`);
        }
      }
      return moved;
    });
  }

  async tidy(): Promise<void> {
    for (const driver of [this.#holder, ...Object.values(this.options.drivers)])
      await driver.tidy(new Set(this.leases.keys()));
  }

  async #reconcileWith(driver: Driver, leases: readonly Active[]): Promise<boolean> {
    const { offsetMs } = this.identity;
    const observations = await driver.observe(leases.map((lease) => this.#runOf(lease, lease.terms)));
    const now = this.now();
    const held = heldBack(this.active(), now);
    const steps = leases.map((lease, i) => {
      const seen = must(observations[i], 'observation');
      const onOurClock =
        seen.state === 'exited' && seen.at !== undefined ? { ...seen, at: Math.round(seen.at + offsetMs) } : seen;
      const step = nextStep(lease, lease.terms, onOurClock, now);
      return { ...step, action: step.action === 'start' && held.has(lease) ? undefined : step.action, before: lease };
    });
    for (const step of steps.filter(({ before }) => before.terms.failoverMs !== undefined)) {
      step.lease = await this.#reviewRole(driver, step.lease, step.before.terms);
    }
    const changed = steps.filter(({ lease, before }) => lease !== before).map(({ lease }) => lease);
    // A full disk must not keep a lease running, so stops go ahead even if they cannot be recorded.
    const recorded = await this.commit({ put: changed }).then(
      () => true,
      (error: unknown) => void this.options.say(`could not write the journal: ${messageOf(error)}`),
    );
    const actions = steps.filter(({ action }) => action && (recorded || action === 'stop' || action === 'kill'));
    const results = await pMap(actions, (step) => this.#act(driver, step, step.before.terms), { concurrency: 8 });
    if (!recorded) return false;
    await this.commit({ put: results.filter((lease) => lease !== undefined) });
    return changed.length > 0 || results.some(Boolean);
  }

  #reviewRole(driver: Driver, lease: Lease, terms: Terms): Promise<Lease> {
    return this.roles.review(driver, this.#runOf(lease, terms), lease, terms).catch((error: unknown) => {
      this.options.say(`could not tell ${terms.project}/${terms.slice} its role: ${messageOf(error)}`);
      return lease;
    });
  }

  /** Returns the lease where the action changes what is on record. */
  async #act(driver: Driver, { lease, action }: Step, terms: Terms): Promise<Lease | undefined> {
    const run = this.#runOf(lease, terms);
    try {
      if (action === 'stop' || action === 'kill') {
        await driver.stop(run, action === 'kill');
        return undefined;
      }
      await (action === 'start' ? driver.start(run) : driver.extend(run));
      return { ...lease, run: { ...lease.run, endsAt: terms.endsAt } };
    } catch (error) {
      this.options.say(`could not ${action} ${terms.project}/${terms.slice} on ${terms.host}: ${messageOf(error)}`);
      return action === 'start' ? { ...lease, reason: { code: 'start-failed', message: messageOf(error) } } : undefined;
    }
  }

  #remember(lease: Lease): boolean {
    const news = this.outbox.note(this.leases.get(idOf(lease)), lease);
    this.leases.set(idOf(lease), lease);
    return news;
  }

  #driverOf({ terms, run }: Active): Driver | undefined {
    return run.launch ? this.options.drivers[terms.driver] : this.#holder;
  }

  #runOf(lease: Lease, { project, slice, group, index, host, endsAt, graceMs, failoverMs }: Terms): Run {
    const { number, started = false, launch } = lease.run;
    return {
      instance: idOf(lease),
      number,
      started,
      project,
      slice,
      group,
      index,
      host,
      launch,
      endsAt: endsAt - this.identity.offsetMs,
      graceMs,
      hasRole: failoverMs !== undefined,
    };
  }
}
