import fc from 'fast-check';
import { expect, test } from 'vitest';
import { calendarOf } from '../../../src/core/offers/calendar.ts';
import { listOffers } from '../../../src/core/offers/offers.ts';
import { topologySpec } from '../../../src/model/kinds/topology.ts';
import { formatInstant, HOUR } from '../../../src/model/quantity.ts';
import { SEEDED } from '../trees.ts';
import { Pool, project, slice, topology } from './pool.ts';

const host = (name, lend) => ({ name, resources: { cpu: 8 }, lend });
const SPEC = {
  agents: [{ name: 'research' }, { name: 'students', parent: 'research' }, { name: 'industry' }],
  zones: [
    {
      name: 'z',
      lend: { research: '25%', students: '25%', industry: 0.375 },
      hosts: [host('a'), host('b', { industry: '100%' }), host('c', {})],
    },
  ],
};
const PROJECTS = {
  physics: { agents: ['research'] },
  optics: { parent: 'physics' },
  course: { agents: ['students'] },
  firm: { agents: ['industry'] },
  guest: {},
};

function laidOut(spec) {
  const input = topology();
  return { ...input, document: { ...input.document, spec } };
}

const lending = () => new Pool(laidOut(SPEC), ...Object.entries(PROJECTS).map((each) => project(...each)));
const offered = ({ state, context }, terms) =>
  Object.fromEntries(
    listOffers(state, context, { owner: 'ana', ...terms }).items.map(({ host, free }) => [host, free.cpu]),
  );
const onA = { placement: { within: ['z.a'] } };

test('a project is offered what nobody was lent, and the parts of its agents and of those below them', () => {
  const pool = lending();

  expect(Object.keys(PROJECTS).map((project) => offered(pool, { project }))).toEqual([
    { 'z.a': 5, 'z.c': 8 },
    { 'z.a': 5, 'z.c': 8 },
    { 'z.a': 3, 'z.c': 8 },
    { 'z.a': 4, 'z.b': 8, 'z.c': 8 },
    { 'z.a': 1, 'z.c': 8 },
  ]);
});

test("an agent's offers include those of the agents below it, as far as they are open to the project", () => {
  const pool = lending();
  const through = (agent) =>
    [undefined, 'physics', 'course', 'firm'].map((project) => offered(pool, { agent, project })['z.a']);

  expect([through('research'), through('students')]).toEqual([
    [4, 4, 2, undefined],
    [2, 2, 2, undefined],
  ]);
  pool.settle(slice('class', { project: 'course', cpu: 3, ...onA }));
  expect([through('research'), through('students')]).toEqual([[2, 2, undefined, undefined], Array(4).fill(undefined)]);
});

test('the calendar has what is open to the project, also while a part is booked', () => {
  const pool = lending();
  pool.settle(slice('later', { project: 'physics', cpu: 4, startAt: formatInstant(HOUR), ...onA }));

  const { capacity, periods } = calendarOf(pool.state, pool.context, { project: 'course', owner: 'bo', zone: 'z.a' });

  expect([capacity.cpu, ...periods.map(({ free }) => free.cpu)]).toEqual([3, 3, 1, 3]);
});

test('a host that denies a project is not offered to it, and agents divide what a site does not keep', () => {
  const pool = lending();
  pool.take(pool.runner({ epoch: 2, policy: { deny: ['guest'], keep: '50%', local: ['firm'] } }));

  expect(offered(pool, { project: 'guest' })).toEqual({});
  expect(offered(pool, { project: 'physics', agent: 'research' })).toEqual({ 'z.a': 2 });
});

test('a machine that joins a zone lends what the zone does', () => {
  const pool = lending();
  pool.state.apply({
    type: 'joined',
    address: 'z.new',
    joined: { zone: 'z', host: host('new'), owner: 't', since: 0 },
  });
  pool.take(pool.runner({ id: 'own', zone: 'z.new', owner: 't' }));

  expect(offered(pool, { project: 'guest' })['z.new']).toBe(1);
});

test('grants obey the fractions, and exactly what is offered is granted', () => {
  const request = fc.record({
    project: fc.constantFrom(...Object.keys(PROJECTS)),
    cpu: fc.integer({ min: 1, max: 4 }),
    start: fc.nat(1),
  });
  const property = fc.property(fc.array(request, { maxLength: 8 }), (requests) => {
    const pool = lending();
    const held = { physics: 0, optics: 0, course: 0, firm: 0, guest: 0 };
    for (const [i, { project, cpu, start }] of requests.entries()) {
      const terms = { project, duration: '2h', startAt: start ? formatInstant(HOUR) : undefined };
      const asked = slice(`s${i}`, { ...terms, cpu, ...onA });
      const isGranted = pool
        .decide([asked])
        .changes.some(({ slice }) => slice?.phase === 'Ticketed' && slice.uid === `s${i}`);
      expect(isGranted).toBe((offered(pool, terms)['z.a'] ?? 0) >= cpu);
      if (!isGranted) continue;
      pool.settle(asked);
      held[project] += cpu;
    }
    const { physics, optics, course, firm, guest } = held;
    const pastStudents = Math.max(0, course - 2);
    const pastResearch = Math.max(0, physics + optics - 2 - (2 - course + pastStudents));
    expect(guest + pastStudents + pastResearch + Math.max(0, firm - 3)).toBeLessThanOrEqual(1);
  });
  fc.assert(property, { ...SEEDED, numRuns: 50 });
});

test('a project names only agents that exist, and they stay while it does', () => {
  const pool = lending();

  expect(pool.take(project('new', { agents: ['reserch'] })).refusal.code).toBe('unknown-agent');
  expect(pool.take(topology(1)).refusal.message).toContain('agent research still serves physics');
});

test.each([
  [{ lend: { nobody: '10%' } }, 'unknown agent "nobody"'],
  [{ hosts: [host('h', { research: '60%', industry: 0.5 })] }, 'gives out 110% of a host'],
  [{ lend: { research: 50 } }, 'for percent write 50%'],
  [{ lend: { root: '10%' } }, 'root has all that is not lent'],
  [{ agents: [...SPEC.agents, { name: 'a', parent: 'b' }, { name: 'b', parent: 'a' }] }, 'loop: a → b → a'],
  [{ agents: [...SPEC.agents, { name: 'industry' }] }, 'industry is defined twice'],
])('a Topology with %j is refused', (change, cause) => {
  expect(topologySpec.safeParse({ ...SPEC, ...change }).error.issues[0].message).toContain(cause);
});
