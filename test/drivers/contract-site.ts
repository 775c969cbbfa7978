import { onTestFinished } from 'vitest';
import { randomId, systemClock } from '../../src/model/clock.ts';
import { instanceId } from '../../src/model/tickets.ts';
import { JOURNAL_VERSION } from '../../src/runner/journal.ts';
import { LeaseKeeper } from '../../src/runner/leases.ts';

/** A real keeper over a journal in memory, which outlives it. It stops with the test. */
export class KeptSite {
  said = [];
  disk = new Map();

  constructor(options = {}) {
    this.options = options;
    onTestFinished(() => this.stop());
  }

  /** Starts a keeper on what the journal has. */
  start(drivers) {
    const stop = new AbortController();
    const write = async ({ put = [] }) => {
      if (stop.signal.aborted) throw new Error('the runner is dead');
      for (const lease of put) this.disk.set(instanceId(lease.uid, lease.serial), lease);
    };
    const identity = { version: JOURNAL_VERSION, id: 'here', cursor: 0, offsetMs: 0 };
    this.keeper = new LeaseKeeper(identity, [...this.disk.values()], {
      ...{ journal: { write }, drivers, clock: systemClock, randomId, address: '127.0.0.1', sweepAfterMs: 0 },
      ...{ say: (line) => this.said.push(line), onNews: () => {} },
      ...this.options,
    });
    this.crash = () => stop.abort();
    this.watching = this.keeper.watch(stop.signal);
    return this;
  }

  async stop() {
    this.crash?.();
    await this.watching;
  }

  /** Journals a lease, as admission would. Returns its instance's id. */
  async admit(terms) {
    const uid = randomId();
    await this.#put({ uid, serial: 0, terms, run: { number: 0, launch: terms.launch } });
    return instanceId(uid, 0);
  }

  recall(id) {
    return this.keeper.exclusive(() => this.keeper.commit({ put: [{ ...this.lease(id), recalled: true }] }));
  }

  lease(id) {
    return this.disk.get(id);
  }

  #put(lease) {
    return this.keeper.exclusive(() => this.keeper.commit({ put: [lease] }));
  }
}

export const termsOf = (driver, more) => ({
  ...{ project: 'physics', slice: 'job', group: 'main', index: 0, host: 'here.h1', driver },
  ...{ amounts: { cpu: 1000, memory: 2 ** 27 }, endsAt: Date.now() + 600_000, graceMs: 1000 },
  ...more,
});

/** The driver with some of its methods replaced. */
export const withMethods = (driver, methods) =>
  new Proxy(driver, { get: (_, name) => methods[name] ?? driver[name]?.bind?.(driver) ?? driver[name] });
