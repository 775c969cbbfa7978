import { appendFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { readLogs } from '../../src/runner/logs.ts';
import { Mask, Masks } from '../../src/runner/masks.ts';
import { withSecrets } from '../../src/runner/secrets.ts';

const root = mkdtempSync(join(tmpdir(), 'fairslice-'));
afterAll(() => rmSync(root, { recursive: true }));
const newFolder = () => mkdtempSync(join(root, 'case-'));
const maskOf = (...values) => new Mask().with(values);

test.each([
  [['hunter2'], 'a hunter2, hunter and hunter2\n', 'a ***, hunter and ***\n'],
  [['abcdef', 'defghi'], 'xabcdefghix', 'x***x'],
  [['pässwörd'], '«pässwörd»', '«***»'],
  [['k'.repeat(32) + 'tail'.repeat(20)], `${'k'.repeat(32)}${'tail'.repeat(20)}!`, '***!'],
  [['{\r\n  "key": "s3cret"\r\n}\r\n'], '{\n"key": "s3cret"\n}', '{\n***\n}'],
  [['first line\nsecond line'], JSON.stringify('first line\nsecond line'), '"***\\n***"'],
  [[`${'h'.repeat(32)}-the-rest`], `${'h'.repeat(32)}\nthe next line`, '***\nthe next line'],
])('%j is masked in %j', (values, text, masked) => {
  expect(maskOf(...values).text(text)).toBe(masked);
});

test('a log that is all one secret, too often to check each time, still shows none of it', () => {
  expect(maskOf('aaaaaaaa').text(`${'a'.repeat(25_000)}\nend`)).toBe('***\nend');
});

test('a mask outlasts the runner and the secret, holds no value, and goes with the log', async () => {
  const folder = newFolder();
  await new Masks(folder).add('a.0', ['first-value']);
  await new Masks(folder).add('a.0', ['second-value']);
  const masks = new Masks(folder);
  expect(masks.of('a.0').text('first-value second-value')).toBe('*** ***');
  expect(readFileSync(join(folder, 'a.0'), 'utf8')).not.toContain('value');
  utimesSync(join(folder, 'a.0'), 0, 0);
  await masks.tidy(async () => true);
  expect(readdirSync(folder)).toEqual(['a.0']);
  await masks.tidy(async () => false);
  expect(masks.of('a.0')).toBeUndefined();
});

test('an output, a warning or an error that holds a secret does not pass it on', async () => {
  const driver = withSecrets(
    {
      start: ({ secrets }) => Promise.reject(new Error(`bad variable KEY=${secrets.KEY}`)),
      observe: async () => [
        { state: 'running', outputs: { url: 'http://x?token=hunter2', calls: 3 } },
        { state: 'running', warning: 'the probe printed hunter2' },
      ],
    },
    new Masks(newFolder()),
    async () => ['hunter2'],
  );
  const run = { instance: 'a.0', launch: { secrets: { KEY: 'key' } } };
  await expect(driver.start(run)).rejects.toThrow(/KEY=\*\*\*$/);
  expect(await driver.observe([run, run])).toEqual([
    { state: 'running', outputs: { calls: 3 }, warning: 'an output holds a secret, and is left out' },
    { state: 'running', warning: 'the probe printed ***' },
  ]);
});

const SECRET = 'tøken-12345';

function growingLog() {
  const path = join(newFolder(), 'log');
  const mask = maskOf(SECRET);
  const drivers = { process: { logFile: async () => path, masks: { of: () => mask } } };
  const read = async (request) => (await readLogs(drivers, [{ instance: 'a.0', driver: 'process', ...request }]))[0];
  return { append: (bytes) => appendFileSync(path, bytes), read };
}

test('a follower gets every byte once, and no secret, wherever the writes are cut', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.constantFrom(SECRET, 'tøken', '\n', '\r', '€', ' '), { maxLength: 30 }),
      fc.infiniteStream(fc.integer({ min: 1, max: 25 })),
      async (words, cuts) => {
        const { append, read } = growingLog();
        let [left, seen, from] = [Buffer.from(words.join('')), '', 0];
        while (from !== undefined) {
          const cut = cuts.next().value;
          append(left.subarray(0, cut));
          left = left.subarray(cut);
          const { text, next } = await read({ follow: { from, last: left.length === 0 } });
          [seen, from] = [seen + text, next];
        }
        expect(seen).toBe(words.join('').replaceAll(SECRET, '***'));
      },
    ),
    { seed: 1, numRuns: 60 },
  ));

test('a line too long for one answer comes whole, in several', async () => {
  const { append, read } = growingLog();
  const line = `${SECRET}€€`.repeat(30_000);
  append(line);
  const parts = [];
  for (let from = 0; from !== undefined; from = parts.at(-1).next)
    parts.push(await read({ follow: { from, last: true } }));
  expect(parts.length).toBeGreaterThan(2);
  expect(parts.map(({ text }) => text).join('') === line.replaceAll(SECRET, '***')).toBe(true);
});

test('the end of a log that begins within a secret shows none of it', async () => {
  const { append, read } = growingLog();
  append(`${SECRET} and more`);
  expect((await read({ bytes: 14 })).text).toBe(' and more');
});
