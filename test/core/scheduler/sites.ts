import { statusOf } from '../../../src/core/tickets/status.ts';
import { MINUTE } from '../../../src/model/quantity.ts';
import { Pool, project, topology } from './pool.ts';

export const cordon = (address, reason) => ({
  type: 'command',
  command: { action: 'cordon', cordon: { address, by: 'admin', reason } },
});
export const drain = (address, move = 'restartable') => ({
  type: 'command',
  command: { action: 'cordon', cordon: { address, by: 'admin', drain: true }, move },
});
export const uncordon = (address) => ({ type: 'command', command: { action: 'uncordon', address } });

/** Sites by name, each with one host `h` of 2 cpus. */
export function sites(byName) {
  const input = topology();
  const zones = Object.entries(byName).map(([name, zone]) => ({
    name,
    hosts: [{ name: 'h', resources: { cpu: 2 } }],
    ...zone,
  }));
  return { ...input, document: { ...input.document, spec: { levels: ['site'], zones } } };
}

/** A pool with a runner at each site, named after it. */
export class Sites extends Pool {
  /** When each runner that is cut off was last heard. */
  away = new Map();

  constructor(byName, ...inputs) {
    super(sites(byName), project('p'));
    this.names = Object.keys(byName);
    this.take(...this.names.map((name) => this.site(name)));
    this.take(...inputs);
  }

  site(name, fields) {
    return this.runner({ id: name, zone: name, heardAt: this.away.get(name) ?? this.context.now, ...fields });
  }

  /** A report of one site's runner. */
  from(name, about) {
    return this.site(name, { report: this.report(about).report });
  }

  /** The runners that are in touch start what is ticketed and end what is recalled, until nothing changes. */
  settle(...inputs) {
    const verdict = this.take(...inputs);
    const ended = { state: 'ended' };
    const answer = ({ phase, sentIn, serial }) =>
      sentIn &&
      {
        Ticketed: { state: 'running', startedAt: this.context.now, candidacy: `first ${serial}` },
        Ending: ended,
        Lost: ended,
      }[phase];
    do this.take(...this.names.map((name) => (this.away.has(name) ? this.site(name) : this.from(name, answer))));
    while (this.ledger.at(-1).length > 0);
    return verdict;
  }

  wait(ms) {
    this.at(this.context.now + ms).settle();
    return this;
  }

  cut(...names) {
    for (const name of names) this.away.set(name, this.context.now);
    return this;
  }

  lose(...names) {
    return this.cut(...names)
      .wait(3 * MINUTE)
      .wait(7 * MINUTE);
  }

  mend(name) {
    this.away.delete(name);
    return this.wait(0);
  }

  /** Its status's instances by index, such as `0 a.h Running active 1`. */
  seats(name = 's') {
    return statusOf(this.slices[name])
      .instances.map(({ index, host, phase, role, term }) => [index, host, phase, role, term].join(' ').trim())
      .sort();
  }
}
