import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stepsFor } from '../../../src/core/services/steps.ts';

const made = (component, needs = [], rest = {}) => ({
  component,
  needs,
  target: { kind: 'Note.example.com', name: component },
  tried: { document: 'd', stored: 's', at: 0, times: 1 },
  ...rest,
});

/** Tears a record down, where whatever is removed is gone by the next look. Gives the names that each look removed. */
function tearDown(record) {
  const [gone, looks] = [new Set(), []];
  const find = ({ name }) => ({ generation: 1, state: gone.has(name) ? 'absent' : 'live' });
  for (let left = record; left.length > 0 && looks.length <= record.length; ) {
    const steps = stepsFor([], left, find, 0);
    looks.push(steps.remove.map(({ name }) => name));
    for (const { name } of steps.remove) gone.add(name);
    left = steps.made;
  }
  return looks;
}

const graphs = fc.array(fc.array(fc.nat(7), { maxLength: 3 }), { minLength: 1, maxLength: 8 });
const recordOf = (graph, allows) =>
  graph.map((needs, i) =>
    made(
      `c${i}`,
      needs.filter((j) => j < graph.length && allows(i, j)).map((j) => `c${j}`),
    ),
  );

test('tear-down removes each document in the look after the last of its dependents', () => {
  fc.assert(
    fc.property(graphs, (graph) => {
      const record = recordOf(graph, (i, j) => j < i);
      const looks = tearDown(record);
      const lookOf = ({ component }) => looks.findIndex((names) => names.includes(component));
      for (const each of record) {
        const dependents = record.filter(({ needs }) => needs.includes(each.component));
        expect(lookOf(each)).toBe(Math.max(-1, ...dependents.map(lookOf)) + 1);
      }
    }),
    { seed: 1 },
  );
});

test('tear-down removes everything once, even where documents need each other', () => {
  fc.assert(
    fc.property(graphs, (graph) => {
      const record = recordOf(graph, () => true);
      expect(tearDown(record).flat().sort()).toEqual(record.map(({ component }) => component));
    }),
    { seed: 1 },
  );
});

const ABSENT = () => ({ generation: 0, state: 'absent' });

test('a document whose write may still land is not forgotten, and what it needs stays', () => {
  const record = [made('base'), made('top', ['base'], { write: { over: 0, at: 0 } })];
  const find = ({ name }) => (name === 'base' ? { generation: 1, state: 'live' } : ABSENT());
  const early = stepsFor([], record, find, 1000);
  expect(early).toMatchObject({ made: record, remove: [] });
  expect(stepsFor([], record, find, early.wakeAt[0])).toMatchObject({ made: [record[0]], remove: [record[0].target] });
});

test('after a restore, a document is given time to arrive before it is made again', () => {
  const record = [made('a', [], { write: { over: 0, at: 5, byRestore: true } })];
  const wishes = [{ component: 'a', needs: [], wants: { target: record[0].target, digest: 'd' } }];
  const early = stepsFor(wishes, record, ABSENT, 1000);
  expect([early.apply, stepsFor(wishes, record, ABSENT, early.wakeAt[0]).apply]).toEqual([[], ['a']]);
});
