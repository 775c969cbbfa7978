import assert from 'node:assert/strict';
import { demandsOf } from '../../../src/core/placement/demand.ts';
import { judge } from '../../../src/core/placement/judge.ts';
import { attempt, describeGroup } from '../../../src/core/placement/place.ts';
import { whyNot } from '../../../src/core/placement/refusal.ts';
import { Room } from '../../../src/core/zones/room.ts';
import { ZoneTree } from '../../../src/core/zones/tree.ts';
import { BruteForce } from './brute-force.ts';
import { caseOf } from './cases.ts';

/** The sizes that are held against brute force: the most hosts, and the most instances of each group. */
export const SHAPES = [
  { name: 'a pair on 40 hosts', hosts: 40, counts: [2] },
  { name: 'four on 12 hosts', hosts: 12, counts: [4] },
  { name: 'four on 40 hosts', hosts: 40, counts: [4] },
  { name: 'seven on 8 hosts', hosts: 8, counts: [7] },
  { name: 'two pairs on 14 hosts', hosts: 14, counts: [2, 2] },
  { name: 'four single groups on 14 hosts', hosts: 14, counts: [1, 1, 1, 1] },
  { name: 'three groups of three on 6 hosts', hosts: 6, counts: [3, 3, 3] },
];

const freeIn = (room) =>
  room.tree.hosts.map((host) => Object.keys(room.tree.total).map((name) => room.free(host, name)));
const isClose = (a, b) => Math.abs(a - b) < 1e-12;

function checkFigures(truth, { hosts, zones, delayMs, availability }, rules) {
  assert(isClose(delayMs, Math.max(...hosts.flatMap((a) => hosts.map((b) => truth.path(a, b).delayMs)))), 'delay');
  assert(isClose(availability, truth.availability(hosts, rules.need)), 'availability');
  const inZones = zones.map((zone) => truth.hosts.filter((host) => `${host}.`.startsWith(`${zone}.`)));
  assert(
    hosts.every((host, i) => inZones[i].includes(host)),
    'a host lies outside its zone',
  );
  const others = inZones.map((choices) => choices.at(-1));
  const keepsPairs = others.every((a, i) => others.slice(i + 1).every((b) => truth.keepsPair(rules, a, b)));
  const isAvailable = truth.availability(others, rules.need) >= (rules.minAvailability ?? 0) - 1e-13;
  assert(keepsPairs && isAvailable, 'other hosts of the same zones break a rule');
}

/** What a refusal calls the best must be the best that brute force finds, to the digits that it shows. */
function checkBest(example, message) {
  const { g0 } = example.spec.groups;
  const without = (rule) => {
    const groups = { g0: { ...g0, placement: { ...g0.placement, [rule]: undefined } } };
    const truth = new BruteForce({ ...example, spec: { ...example.spec, groups } });
    return [truth, [...truth.choices('g0')].map((hosts) => [...(example.standing?.g0 ?? []), ...hosts])];
  };
  const [, percent] = /best availability[^;]* is ([\d.]+)%/.exec(message) ?? [];
  const [truth, choices] = percent ? without('minAvailability') : [];
  if (choices?.length) {
    const best = choices.reduce((most, hosts) => Math.max(most, truth.availability(hosts, g0.placement.need)), 0);
    assert(percent / 100 <= best + 1e-13 && best - percent / 100 <= (1 - best) / 100 + 1e-12, `${message}: ${best}`);
  }
  const [, ms] = /least delay[^;]* is ([\d.]+)ms/.exec(message) ?? [];
  const [plain, sets] = ms ? without('maxDelay') : [];
  if (sets?.length) {
    const spanOf = (hosts) => Math.max(...hosts.flatMap((a) => hosts.map((b) => plain.path(a, b).delayMs)));
    const least = sets.reduce((best, hosts) => Math.min(best, spanOf(hosts)), Number.POSITIVE_INFINITY);
    assert(Math.abs(least - ms) < 1e-9, `${message}: ${least}`);
  }
}

/** Returns the new hosts by group, or the code of the refusal. */
function check(example) {
  const { topology, spec, usedCpus, closed, standing = {} } = example;
  const tree = new ZoneTree(topology);
  const ground = { room: new Room(tree), open: ({ address }) => !closed.includes(address) };
  for (const host of tree.hosts) ground.room.take(host, { cpu: 1000 }, usedCpus[host.address]);
  const demands = demandsOf(spec).map((demand) => {
    const stay = (standing[demand.group] ?? []).map((address) => tree.host(address));
    return { ...demand, count: demand.count - stay.length, standing: stay };
  });
  const [before, truth] = [freeIn(ground.room), new BruteForce(example)];

  const found = attempt(demands, ground);

  if (typeof found === 'string') {
    assert.equal(found, 'impossible');
    assert(!truth.canBePlaced(), 'it was refused, and a placement exists');
    const [{ code, message }] = whyNot(demands, ground, found);
    assert.doesNotMatch(message, /undefined|NaN|Infinity|gave up/);
    if (demands.length === 1 && tree.hosts.length <= 20) checkBest(example, message);
    assert.deepEqual(freeIn(ground.room), before);
    return code;
  }
  assert.deepEqual(freeIn(ground.room), before);
  const added = Object.fromEntries([...found].map(([name, hosts]) => [name, hosts.map(({ address }) => address)]));
  assert(truth.isValid(added), `a rule is broken: ${JSON.stringify(added)}`);
  if (example.standing) return added;
  assert(
    judge(spec, found, tree).every(({ met }) => met),
    'the judge disagrees',
  );
  for (const { group, rules } of demands) checkFigures(truth, describeGroup(found.get(group), rules, tree), rules);
  return added;
}

/** Checks one case, and then, if it was placed, the replacement of some instances whose hosts close. Returns the outcomes. */
export function checkSeed(shape, seed) {
  try {
    const example = caseOf(seed, { ...shape, linked: seed % 2 === 1 });
    const first = check(example);
    if (typeof first === 'string') return [first];
    const lost = example.random.pick(...Object.values(first).flat());
    const stays = (host) => host !== lost && example.random.pick(true, true, true, false);
    const standing = Object.fromEntries(Object.entries(first).map(([name, hosts]) => [name, hosts.filter(stays)]));
    const second = check({ ...example, standing, closed: [...example.closed, lost] });
    return ['placed', typeof second === 'string' ? second : 'replaced'];
  } catch (cause) {
    throw new Error(`${shape.name}, seed ${seed}: ${cause.message}`, { cause });
  }
}
