// `npm run bench:offers`: the cpu time of offers and the calendar on a large pool, against that of laying it out.

import { calendarOf } from '../src/core/offers/calendar.ts';
import { listOffers } from '../src/core/offers/offers.ts';
import { probeOf } from '../src/core/offers/view.ts';
import { type Context, Draft } from '../src/core/pool/draft.ts';
import { PoolState } from '../src/core/pool/state.ts';
import { grant } from '../src/core/scheduler/leases/grant.ts';
import type { Lend } from '../src/model/kinds/agents.ts';
import { MINUTE } from '../src/model/quantity.ts';

const [RACKS, HOSTS_PER_RACK, LEASES, PROJECTS] = [1000, 100, 20_000, 50];
const context: Context = { seq: 1, now: 0, images: new Map(), ranking: undefined };
const viewer = { project: 'p0', owner: 'ana' };

function cpuMs(work: () => unknown): number {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

function setUp(state: PoolState, lend: Lend | undefined): void {
  const hosts = Array.from({ length: HOSTS_PER_RACK }, (_, i) => ({
    name: `h${i}`,
    resources: { cpu: 32, memory: '64Gi' },
  }));
  const zones = Array.from({ length: RACKS }, (_, i) => ({ name: `r${i}`, hosts }));
  state.apply({ type: 'topology', spec: { agents: [{ name: 'a' }, { name: 'b', parent: 'a' }], lend, zones } });
  state.apply({ type: 'runner', id: 'r', runner: { id: 'r', zone: '', drivers: ['simulated'], epoch: 1 } });
  for (let i = 0; i < PROJECTS; i++)
    state.apply({ type: 'project', name: `p${i}`, spec: { agents: [i % 2 ? 'b' : 'a'] } });
}

/** Every other lease is a booking, and no two end together. */
function lease(draft: Draft): void {
  for (const [i, host] of draft.state.tree.hosts.slice(0, LEASES).entries()) {
    const slice = probeOf(draft, viewer, { duration: `${3600 + i}s`, groups: { main: { resources: { cpu: 4 } } } });
    grant(draft, { ...slice, uid: `s${i}` }, new Map([['main', [host]]]), i % 2 ? (i % 500) * MINUTE : 0);
  }
}

for (const lend of [undefined, { a: '50%', b: '25%' }]) {
  const state = new PoolState();
  setUp(state, lend);
  const base = cpuMs(() => state.layout);
  const report = (what: string, work: () => unknown): void => {
    const ms = cpuMs(work);
    console.log(`  ${what.padEnd(32)}${ms.toFixed(0).padStart(6)} ms  ${(ms / base).toFixed(2)} layouts`);
  };
  console.log(`${state.tree.hosts.length} hosts, ${lend ? 'all lent to two agents' : 'none lent'}, ${LEASES} leases`);
  report('dividing the hosts, once', () => state.parts);
  Draft.over(state, { ...context, keep: true }, lease);
  report('a page of offers', () => listOffers(state, context, { ...viewer, duration: '8h' }));
  report('the next page', () => listOffers(state, context, { ...viewer, duration: '8h', after: 5000 }));
  report('offers that no host matches', () => listOffers(state, context, { ...viewer, resources: { cpu: 33 } }));
  report('the calendar', () => calendarOf(state, context, viewer));
}
