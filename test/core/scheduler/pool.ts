import { expect } from 'vitest';
import { rank } from '../../../src/core/fair-share/ranking.ts';
import { PoolState } from '../../../src/core/pool/state.ts';
import { runCycle } from '../../../src/core/scheduler/cycle.ts';
import { explain } from '../../../src/core/scheduler/queue/explain.ts';

// Builders of inputs, and a pool in virtual time. A slice's uid is its name.

let created = 0;

function input(kind, metadata, spec) {
  const document = { apiVersion: 'fairslice/v1', kind, metadata, spec };
  return {
    type: 'document',
    action: 'create',
    uid: metadata.name,
    generation: 1,
    createdAt: created++ / 1e6,
    document,
  };
}

export const topology = (...cpus) =>
  input('Topology', { name: 'lab' }, { hosts: cpus.map((cpu, i) => ({ name: `h${i}`, resources: { cpu } })) });
export const policy = (spec) => input('Policy', { name: 'lab' }, spec);
export const project = (name, spec = {}) => input('Project', { name }, spec);

export function slice(
  name,
  { project = 'p', owner = 'ana', duration = '1h', launch, startAt, class: kind, cpu = 1, groups, ...group } = {},
) {
  return input(
    'Slice',
    { name, project, owner },
    { duration, launch, startAt, class: kind, groups: groups ?? { main: { resources: { cpu }, ...group } } },
  );
}

export const slices = (prefix, count, options) => Array.from({ length: count }, (_, i) => slice(prefix + i, options));
export const updated = (document) => ({ ...document, action: 'update', generation: 2 });
export const deleted = (document) => ({ ...document, action: 'delete', generation: 2 });
export const renew = (uid, durationMs) => ({ type: 'command', command: { action: 'renew', uid, durationMs } });
export const redeem = (uid) => ({ type: 'command', command: { action: 'redeem', uid, attempt: 1 } });

export class Pool {
  state = new PoolState();
  context = { seq: 1, now: 0, images: new Map(), ranking: undefined };
  /** The last record of each slice, which outlives the pool's memory of it. */
  slices = {};
  /** The changes of each cycle. */
  ledger = [];

  constructor(...inputs) {
    this.take(this.runner(), ...inputs);
  }

  /** Runs a cycle, and commits nothing. */
  decide(inputs, request) {
    return runCycle(this.state, { ...this.context, inputs, sightings: new Map(), hasTime: () => true, ...request });
  }

  commit(result) {
    for (const change of result.changes) {
      this.state.apply(change);
      if (change.slice) this.slices[change.slice.uid] = change.slice;
    }
    this.ledger.push(result.changes);
    this.context.seq++;
    return result;
  }

  /** Commits a cycle, and returns the verdict on its last input. */
  take(...inputs) {
    const { verdicts, faults } = this.commit(this.decide(inputs));
    expect(faults).toEqual([]);
    return verdicts.get(inputs.at(-1));
  }

  at(now) {
    this.context.now = now;
    return this;
  }

  runner(fields) {
    return {
      type: 'runner',
      id: 'r',
      zone: '',
      drivers: ['simulated'],
      epoch: 1,
      heardAt: this.context.now,
      ...fields,
    };
  }

  /** A report with a statement on each instance for which `about` gives one. */
  report(about) {
    const statements = [...this.state.slices.values()].flatMap(({ uid, instances }) =>
      instances.map((instance) => ({ uid, serial: instance.serial, ...about(instance, uid) })),
    );
    return this.runner({ report: { number: this.context.seq, statements: statements.filter(({ state }) => state) } });
  }

  /** Plays a good runner, which starts what is ticketed and ends what is recalled, until nothing changes. */
  settle(...inputs) {
    const verdict = this.take(...inputs);
    const answers = { Ticketed: { state: 'running', startedAt: this.context.now }, Ending: { state: 'ended' } };
    const isEarly = (phase, uid) => phase === 'Ticketed' && this.state.slices.get(uid).lease.booked;
    do this.take(this.report(({ phase, sentIn }, uid) => sentIn && !isEarly(phase, uid) && answers[phase]));
    while (this.ledger.at(-1).length > 0);
    return verdict;
  }

  /** Settles inputs as submitted at `now`. */
  submit(now, ...inputs) {
    return this.at(now).settle(...inputs.map((input) => ({ ...input, createdAt: now + input.createdAt })));
  }

  /** Lets time pass from one deadline to the next, and submits what `arrivals` gives at each. */
  runUntil(end, arrivals = () => []) {
    for (let at = this.state.nextDeadline; at !== undefined && at <= end; at = this.state.nextDeadline) {
      // The runner has fetched its tickets, which is all that it says of a booking.
      this.commit(this.at(at).decide([], { sightings: new Map([['r', { fetched: this.context.seq, heardAt: at }]]) }));
      this.submit(at, ...arrivals(at));
      expect(this.state.nextDeadline).not.toBe(at);
    }
    return this;
  }

  rank() {
    const { projects, accounts, policy } = this.state;
    const { now, seq } = this.context;
    this.context.ranking = { version: seq, at: now, users: rank(projects, accounts, now, policy) };
  }

  explain(name) {
    return explain(this.state, this.context, name);
  }

  /** Such as `Queued: no-room`. */
  status(name) {
    return `${this.slices[name].phase}: ${this.slices[name].reason.code}`;
  }

  hosts(name) {
    return this.slices[name].instances.map(({ host }) => host);
  }

  running() {
    return Object.keys(this.slices)
      .filter((name) => this.slices[name].phase === 'Running')
      .sort();
  }

  freeCpus() {
    return this.state.tree.hosts.map((host) => this.state.layout.free.free(host, 'cpu') / 1000);
  }
}
