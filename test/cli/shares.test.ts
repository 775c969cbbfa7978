import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { document, project } from '../support/documents.ts';
import { test } from '../support/lab-test.ts';
import { outsideData } from '../support/outside.ts';

const MULTIFACTOR = document('Policy', 'lab', { algorithm: 'multifactor' });

function shares(lab, documents, rows, ...flags) {
  const usage = lab.write('usage.csv', ['project,user,usage', ...rows].join('\n'));
  return lab.run(['shares', '-f', lab.write('lab.json', JSON.stringify(documents)), '--usage', usage, ...flags]);
}

test('the tree reads as in sshare -l; repeated rows add up, and what is undeclared has one share', async ({ lab }) => {
  const documents = [
    project('science', { shares: 3, users: { ana: 3 } }),
    project('optics', { parent: 'science', shares: 'parent', users: { bo: 1, cy: 'parent' } }),
  ];
  const { stdout, stderr } = await shares(lab, documents, [
    'science,ana,20',
    'optics,bo,30',
    'science,ana,10',
    'art,di,40',
  ]);

  expect(stderr).toBe('Not declared, and so given one share each: art.\n');
  expect(stdout.trimEnd().split('\n')).toEqual([
    'Account   User  RawShares  NormShares  RawUsage  NormUsage  EffectvUsage  FairShare  LevelFS',
    'art             1          0.250000    40        0.400000   0.400000                 0.625000',
    ' art      di    1          1.000000    40        0.400000   1.000000      0.250000   1.000000',
    'science         3          0.750000    60        0.600000   0.600000                 1.250000',
    ' science  ana   3          0.750000    30        0.300000   0.500000      0.750000   1.500000',
    ' optics         parent     0.750000    30        0.300000   0.500000',
    '  optics  bo    1          0.250000    30        0.300000   0.500000      0.500000   0.500000',
    '  optics  cy    parent     0.750000    0         0.000000   0.000000      1.000000',
  ]);
});

test('usage that sums to less than 1 is read as parts of the whole pool', async ({ lab }) => {
  const { json } = await shares(lab, [MULTIFACTOR], ['p,a,0.5', 'q,b,0'], '--json');

  expect(json.users).toMatchObject([
    { project: 'p', user: 'a', factor: 0.5 },
    { project: 'q', user: 'b', factor: 1 },
  ]);
});

test('a bad row stops it, with its file and line', async ({ lab }) => {
  const { code, stderr } = await shares(lab, [project('p')], ['p,a,1', 'p,b,-2']);

  expect([code, stderr]).toEqual([2, 'usage.csv:3: usage: "-2" is negative\n']);
});

test('files with two pools need --pool, which leaves the other out', async ({ lab }) => {
  const documents = [project('p', { pool: 'lab' }), project('q', { pool: 'annex' })];
  const rows = ['p,a,1', 'q,b,1'];

  expect((await shares(lab, documents, rows)).code).toBe(2);
  expect((await shares(lab, documents, rows, '--pool', 'annex', '--json')).json.users).toMatchObject([{ user: 'b' }]);
});

const read = (name, context) => JSON.parse(readFileSync(outsideData(`fair-share/${name}`, context), 'utf8'));

async function rowsFor(lab, accounts, users, ...others) {
  const projects = accounts.map(({ name, parent, shares }) =>
    project(name, {
      shares,
      parent: accounts.some((each) => each.name === parent) ? parent : undefined,
      users: Object.fromEntries(users.filter((user) => user.parent === name).map((user) => [user.name, user.shares])),
    }),
  );
  const rows = users.map(({ parent, name, usage }) => `${parent},${name},${usage}`);
  const { json } = await shares(lab, [...projects, ...others], rows, '--json');
  return Object.fromEntries([...json.projects, ...json.users].map((row) => [row.user ?? row.project, row]));
}

/** The columns that the data has for each name, to the digits that it gives. */
const columns = (all, digits) =>
  Object.fromEntries(
    all.map(({ name, normShares, effectiveUsage, levelFS, fairShare: factor }) => {
      const given = Object.entries({ normShares, effectiveUsage, levelFS, factor }).filter(
        ([, value]) => value != null,
      );
      const near = (key, value) => (value === 'inf' ? value : expect.closeTo(value, digits[key] ?? 5));
      return [name, Object.fromEntries(given.map(([key, value]) => [key, near(key, value)]))];
    }),
  );

test("every column is that of Slurm's own Fair Tree test", async ({ lab, skip }) => {
  const { associations } = read('slurm-test24.4.json', { skip });
  const [accounts, users] = ['account', 'user'].map((kind) => associations.filter((each) => each.kind === kind));
  // Slurm ranks uD2 below two users of exactly its Level FS, through rounding.
  const expected = associations.map((each) => (each.name === 'uD2' ? { ...each, fairShare: 7 / 21 } : each));

  expect(await rowsFor(lab, [{ name: 'root' }, ...accounts], users)).toMatchObject(columns(expected, {}));
});

test("every column is that of Slurm's classic example", async ({ lab, skip }) => {
  const { accounts, users } = read('slurm-classic-example.json', { skip });

  expect(await rowsFor(lab, accounts, users, MULTIFACTOR)).toMatchObject(
    columns([...accounts, ...users], { effectiveUsage: 4 }),
  );
});
