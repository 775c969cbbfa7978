import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { factors } from '../../../src/core/fair-share/fair-tree.ts';
import { ShareTree } from '../../../src/core/fair-share/share-tree.ts';
import { outsideData } from '../../support/outside.ts';

const user = (name, shares, usage) => ({ user: name, shares, usage });
const project = (account, shares, ...children) => ({ account, shares, children });

/** Each user's rank: the number of users for the best, and 1 for the worst. */
function ranksOf(nodes) {
  const [specs, usages] = [new Map(), []];
  const add = ({ account, shares, children }, parent) => {
    const users = children.filter((child) => child.user);
    specs.set(account, { parent, shares, users: Object.fromEntries(users.map((each) => [each.user, each.shares])) });
    usages.push(...users.map((each) => ({ ...each, project: account })));
    for (const child of children) if (child.account) add(child, account);
  };
  add(project('top', 1, ...nodes));
  const all = [...factors(new ShareTree(specs, usages))];
  return Object.fromEntries(all.map(([node, factor]) => [node.user, Math.round(factor * all.length)]));
}

test.for([
  ['shares over usage orders siblings', [user('a', 3, 20), user('b', 1, 10), user('c', 1, 5)], { c: 3, a: 2, b: 1 }],
  [
    'equals share a rank, and the next is skipped',
    [user('a', 1, 0.1), user('b', 3, 0.3), user('c', 1, 9)],
    { a: 3, b: 3, c: 1 },
  ],
  ['no usage is first, and no shares last', [user('a', 0, 0), user('b', 1, 0), user('c', 99, 1)], { b: 3, c: 2, a: 1 }],
  [
    'the heaviest user of a better project outranks the idlest of a worse one',
    [project('p', 9, user('a', 1, 80), user('b', 1, 1)), project('q', 1, user('c', 1, 0), user('d', 1, 10))],
    { b: 4, a: 3, c: 2, d: 1 },
  ],
  [
    'the users of tied projects are merged',
    [project('p', 1, user('a', 1, 1), user('b', 1, 9)), project('q', 1, user('c', 1, 4), user('d', 1, 6))],
    { a: 4, c: 3, d: 2, b: 1 },
  ],
  [
    'a user who ties with a project ties with its best user',
    [user('a', 1, 10), project('p', 1, user('b', 1, 4), user('c', 1, 6))],
    { a: 3, b: 3, c: 1 },
  ],
  [
    "a user with the parent's shares leads the project, whatever their usage",
    [project('p', 1, user('a', 'parent', 9), user('b', 1, 1)), project('q', 1, user('c', 1, 5))],
    { c: 3, a: 2, b: 1 },
  ],
  [
    "the users of a project with the parent's shares are siblings of the parent's",
    [user('a', 1, 5), project('p', 'parent', user('b', 1, 4), user('c', 1, 6))],
    { b: 3, a: 2, c: 1 },
  ],
  ['a project without users takes no rank', [project('p', 1), user('a', 1, 0), user('b', 1, 1)], { a: 2, b: 1 }],
])('%s', ([, nodes, ranks]) => expect(ranksOf(nodes)).toEqual(ranks));

test('a loop of parents is cut, an unlisted user has one share, and a deleted project is left out', () => {
  const specs = new Map(Object.entries({ p: { parent: 'q' }, q: { parent: 'p' } }));
  const usages = ['p', 'gone'].map((name) => ({ project: name, user: 'a', usage: 1 }));

  expect([...factors(new ShareTree(specs, usages))]).toMatchObject([[{ project: 'p', user: 'a', shares: 1 }, 1]]);
});

const read = (name, context) => JSON.parse(readFileSync(outsideData(`fair-share/${name}`, context), 'utf8'));

test.for(['basic', 'tied users', 'tied accounts', 'no usage at all', 'shares=parent'])(
  'ranks are as sshare printed them: %s',
  (name, context) => {
    const { tree, sshare } = read('sshare-observed.json', context).cases.find((each) => each.name === name);
    const rows = sshare.filter((row) => row.User);
    const ranks = Object.fromEntries(rows.map((row) => [row.User, Math.round(row.FairShare * rows.length)]));
    // Here sshare 22.05 departs from its manual, which merges the children of tied accounts.
    if (name === 'tied accounts') Object.assign(ranks, { a1: 5, b1: 4, b2: 3, a2: 2 });

    expect(ranksOf([user('root', 1, 0), ...tree])).toEqual(ranks);
  },
);

test("ranks are those of Slurm's own test", (context) => {
  const { associations } = read('slurm-test24.4.json', context);
  const below = (parent) =>
    associations
      .filter((each) => each.parent === parent)
      .map(({ kind, name, shares, usage }) =>
        kind === 'user' ? user(name, shares, usage) : project(name, shares, ...below(name)),
      );
  const users = associations.filter(({ kind }) => kind === 'user');
  // Slurm ranks uD2 below two users of exactly its Level FS, through rounding.
  const ranks = { ...Object.fromEntries(users.map(({ name, rank }) => [name, rank])), uD2: 7 };

  expect(ranksOf(below('root'))).toEqual(ranks);
});
