import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { Sandbox } from '../support/cli.ts';

const example = (name) => fileURLToPath(new URL(`../../examples/service/${name}`, import.meta.url));
const shop = (version) => readFileSync(example('shop.yaml'), 'utf8').replace('version: one', `version: ${version}`);
const sandbox = new Sandbox();
afterAll(() => sandbox.close());

const run = (line, input) => sandbox.run([...line.split(' '), '--json'], { input });
const settle = () => run('wait networkservice shop --for Running --timeout 90s');
const get = async (url) => (await fetch(url)).text();

/** The versions that answer at the addresses which the front has been given. */
async function versions() {
  const { url } = (await run('get networkservice shop')).json.status;
  const backends = (await get(url)).split(' ')[1].split(',');
  return (await Promise.all(backends.map((backend) => get(`http://${backend}`)))).join('').trim();
}

const serves = (expected) => expect.poll(versions, { timeout: 90_000, interval: 500 }).toBe(expected);

test('the example service is previewed, upgraded, rolled back and scaled, over real processes', async () => {
  await sandbox.up();
  await sandbox.run(['apply', '-f', example('pool.yaml')]);
  const difference = async (input) => (await run('plan --diff -f -', input)).json.difference;
  expect(await difference(shop('one'))).toEqual({ web: { action: 'create' }, front: { action: 'wait' } });
  await run('apply -f -', shop('one'));
  expect((await settle()).code).toBe(0);

  expect(await difference(shop('two'))).toEqual({
    web: { action: 'update', changes: [{ field: 'spec.groups.main.parameters.VERSION', from: 'one', to: 'two' }] },
    front: { action: 'none' },
  });
  const withoutFront = shop('one').replace(/ {4}front:.*/s, '');
  expect(await difference(withoutFront)).toEqual({ web: { action: 'none' }, front: { action: 'delete' } });
  await run('apply -f -', shop('two'));
  expect((await settle()).code).toBe(0);
  await serves('two two');

  await run('apply -f -', shop('broken'));
  expect(await settle()).toMatchObject({ code: 1, stderr: expect.stringContaining('keeps exiting, with code 3') });
  expect((await run('scale networkservice shop --replicas 3')).code).toBe(0);
  await serves('two two two');
  expect(await run('scale slice shop-web --replicas 1')).toMatchObject({ code: 2 });
}, 240_000);
