import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { factors } from '../../../src/core/fair-share/fair-tree.ts';
import { ShareTree } from '../../../src/core/fair-share/share-tree.ts';
import { outsideData } from '../../support/outside.ts';

function factorsOf(specs, rows) {
  const usages = rows.map(([project, user, usage]) => ({ project, user, usage }));
  const all = factors(new ShareTree(new Map(Object.entries(specs)), usages), 'multifactor');
  return Object.fromEntries([...all].map(([node, factor]) => [node.user, factor]));
}

test('the factor is 1 without usage, a half at exactly the share, and 0 without shares', () => {
  const specs = { p: { shares: 3, users: { a: 1 } }, q: { users: { b: 1 } }, none: { shares: 0, users: { c: 1 } } };

  expect(factorsOf(specs, [])).toEqual({ a: 1, b: 1, c: 0 });
  expect(
    factorsOf(specs, [
      ['p', 'a', 75],
      ['q', 'b', 25],
    ]),
  ).toEqual({ a: 0.5, b: 0.5, c: 0 });
});

test("users with the parent's shares all have the project's factor", () => {
  const specs = { p: { users: { a: 'parent', b: 'parent' } }, q: {} };

  expect(factorsOf(specs, [['p', 'a', 10]])).toEqual({ a: 0.25, b: 0.25 });
});

test("factors are those of Slurm's worked example, where a project without shares used the rest", (context) => {
  const path = outsideData('fair-share/slurm-classic-example.json', context);
  const { accounts, users } = JSON.parse(readFileSync(path, 'utf8'));
  const specs = { ...Object.fromEntries(accounts.map((each) => [each.name, each])), idle: { shares: 0 } };
  const rows = [...users.map(({ parent, name, usage }) => [parent, name, usage]), ['idle', 'filler', 0.3]];
  const expected = users.map(({ name, fairShare }) => [name, expect.closeTo(fairShare, 6)]);

  expect(factorsOf(specs, rows)).toEqual({ ...Object.fromEntries(expected), filler: 0 });
});
