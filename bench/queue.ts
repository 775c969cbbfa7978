import { PoolState } from '../src/core/pool/state.ts';
import { runCycle } from '../src/core/scheduler/cycle.ts';
import type { Input } from '../src/core/scheduler/inputs.ts';
import { listQueue } from '../src/core/scheduler/queue/listing.ts';
import { must } from '../src/model/records.ts';

// Times listing and draining a long queue, beside the work of replaying it. docs/operating.md has the figures.

const [SLICES, USERS, PROJECTS] = [100_000, 1000, 20];

const state = new PoolState();
const context = { seq: 1, now: 0, images: new Map(), ranking: undefined };

function cycle(inputs: Input[]): void {
  const { changes } = runCycle(state, { ...context, inputs, sightings: new Map(), hasTime: () => true });
  for (const change of changes) state.apply(change);
  context.seq++;
}

function created(kind: string, metadata: { name: string; project?: string; owner?: string }, spec: object): Input {
  const document = { apiVersion: 'fairslice/v1', kind, metadata, spec };
  return { type: 'document', action: 'create', uid: metadata.name, generation: 1, createdAt: 0, document } as Input;
}

function time(what: string, work: () => string): void {
  const began = process.cpuUsage();
  const result = work();
  const { user, system } = process.cpuUsage(began);
  console.log(`| ${what} | ${((user + system) / 1e6).toFixed(2)} | ${result} |`);
}

function list(terms: Parameters<typeof listQueue>[2]): string {
  const listing = listQueue(state, context, terms);
  return `${listing.items.length} rows, ${Math.ceil(JSON.stringify(listing).length / 1024)} KiB`;
}

// No runner serves the pool, so every slice waits.
cycle([
  created('Topology', { name: 'lab' }, { hosts: [{ name: 'h', resources: { cpu: 8 } }] }),
  ...Array.from({ length: PROJECTS }, (_, i) => created('Project', { name: `p${i}` }, {})),
]);
const { changes } = runCycle(state, {
  ...context,
  inputs: [0, 1, 2].map((i) =>
    created(
      'Slice',
      { name: `s${i}`, project: 'p0', owner: 'u0' },
      { groups: { main: { resources: { cpu: 1 + i } } } },
    ),
  ),
  sightings: new Map(),
  hasTime: () => true,
});
const models = changes.flatMap((change) => (change.type === 'slice' ? [change.slice] : []));

console.log('| What | Cpu seconds | Result |\n|---|--:|---|');
time('Replaying the slices, as a cold start does', () => {
  for (let i = 0; i < SLICES; i++) {
    const identity = { uid: `s${i}`, name: `s${i}`, project: `p${i % PROJECTS}`, owner: `u${i % USERS}` };
    state.apply({ type: 'slice', slice: { ...must(models[i % models.length], 'slice'), ...identity } });
  }
  return `${state.queue.size} queued`;
});
time('`queue --limit 0`, and each look of `--wait`', () => list({ limit: 0 }));
time('`queue`', () => list({ limit: 50 }));
time('`queue --limit 1000`', () => list({ limit: 1000 }));
time('`queue --user U --limit 1000`, which orders them all', () => list({ user: 'u7', limit: 1000 }));
time('`queue drain --reject`', () => {
  const from = context.seq;
  cycle([{ type: 'command', command: { action: 'gate', gate: { state: 'draining', rejects: true, by: 'admin' } } }]);
  while (state.queue.size > 0) cycle([]);
  return `${context.seq - from} cycles`;
});
