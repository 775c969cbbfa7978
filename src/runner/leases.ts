import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { Driver, Run } from '../drivers/driver.ts';
import { SimulatedDriver } from '../drivers/simulated.ts';
import { within } from '../model/clock.ts';
import type { DriverName } from '../model/fields.ts';
import { SECOND } from '../model/quantity.ts';
import { type Active, isActive } from './capacity.ts';
import { type Identity, idOf, type Journal, type JournalBatch, type Lease, type Terms } from './journal.ts';
import { Outbox } from './outbox.ts';
import { Roles } from './roles.ts';
import { restsUntil } from './steps.ts';
import { Watch, type WatchOptions } from './watch.ts';

export type Drivers = Partial<Record<DriverName, Driver>>;

export interface LeaseKeeperOptions extends WatchOptions {
  journal: Journal;
  drivers: Drivers;
  /** Where others reach the hosts that have no `ip`. */
  address?: string;
  randomId(): string;
  /** There is something new to report. */
  onNews(): void;
}

/** How long a runner that stops waits for its drivers. What they do later is found at its next start. */
const LAST_CALLS_MS = 5 * SECOND;

/** A site's leases. It keeps the drivers in step with them whether or not the control plane can be reached. */
export class LeaseKeeper {
  readonly leases = new Map<string, Lease>();
  readonly outbox = new Outbox();
  readonly roles: Roles;
  /** Changes to leases go one at a time. */
  readonly exclusive = pLimit(1);
  /** An instance without an image only holds room, whatever its host's driver. */
  readonly #holder = new SimulatedDriver();
  readonly #watches = new Map<Driver | undefined, Watch>();

  constructor(
    public identity: Identity,
    leases: readonly Lease[],
    private readonly options: LeaseKeeperOptions,
  ) {
    this.roles = new Roles({ now: () => options.clock.now(), randomId: options.randomId });
    for (const [name, driver] of Object.entries({ imageless: this.#holder, ...options.drivers }))
      this.#watches.set(driver, new Watch(name, driver, this, options));
    for (const lease of leases) this.#remember(lease);
  }

  /** By the control plane's clock. */
  now(): number {
    return this.options.clock.now() + this.identity.offsetMs;
  }

  active(): Active[] {
    return [...this.leases.values()].filter(isActive);
  }

  activeWith(driver: Driver | undefined): Active[] {
    return this.active().filter((lease) => this.#driverOf(lease) === driver);
  }

  /** Whether the ledger knows all, and no lease needs anything for so long. */
  isIdleFor(ms: number): boolean {
    const isCurrent = this.outbox.isEmpty && [...this.#watches.values()].every(({ hasLooked }) => hasLooked);
    return isCurrent && this.active().every((lease) => restsUntil(lease, lease.terms, this.now() + ms));
  }

  /** The journal first: nothing is started, or reported, that a crash could make the runner forget. */
  async commit(batch: JournalBatch): Promise<void> {
    const { identity, put = [], remove = [] } = batch;
    if (!identity && put.length + remove.length === 0) return;
    await this.options.journal.write(batch);
    this.identity = identity ?? this.identity;
    const news = put.filter((lease) => this.#remember(lease));
    for (const lease of remove) this.leases.delete(idOf(lease));
    for (const lease of put.filter(isActive)) this.#watches.get(this.#driverOf(lease))?.wake();
    if (news.length > 0) this.options.onNews();
  }

  /** Keeps every driver in step with its leases, each at its own pace, until `stop` aborts. */
  async watch(stop: AbortSignal): Promise<void> {
    const { clock, say } = this.options;
    for (const name of new Set(this.activeWith(undefined).map(({ terms }) => terms.driver)))
      say(`cannot look after its ${name} instances: it was started without that driver`);
    // Each driver adds a few, and Node warns of a leak at ten.
    setMaxListeners(0, stop);
    const watching = Promise.all([...this.#watches.values()].map((watch) => watch.run(stop)));
    if (!stop.aborted)
      await Promise.race([watching, new Promise((resolve) => stop.addEventListener('abort', resolve))]);
    await within(clock, LAST_CALLS_MS, watching).catch(() => say('stopped while a driver had yet to answer'));
  }

  #remember(lease: Lease): boolean {
    const news = this.outbox.note(this.leases.get(idOf(lease)), lease);
    this.leases.set(idOf(lease), lease);
    return news;
  }

  #driverOf({ terms, run }: Active): Driver | undefined {
    return run.launch ? this.options.drivers[terms.driver] : this.#holder;
  }

  runOf(lease: Lease, terms: Terms): Run {
    const { project, slice, owner, group, index, host, ip, amounts, ec2, endsAt, graceMs, failoverMs } = terms;
    const { number, started = false, launch, askedAt } = lease.run;
    return {
      instance: idOf(lease),
      number,
      started,
      askedAt: askedAt === undefined ? undefined : askedAt - this.identity.offsetMs,
      project,
      slice,
      owner,
      group,
      index,
      host,
      address: ip ?? this.options.address,
      amounts,
      openstack: terms.openstack,
      ec2,
      gpus: lease.gpus,
      // Keys change without a restart.
      launch: launch && { ...launch, sshKeys: terms.launch?.sshKeys },
      endsAt: endsAt - this.identity.offsetMs,
      graceMs,
      hasRole: failoverMs !== undefined,
    };
  }
}
