import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { Sandbox } from '../support/cli.ts';
import { outsideData } from '../support/outside.ts';

const sandbox = new Sandbox();
afterAll(() => sandbox.close());

const SHOP = readFileSync(new URL('../../examples/service/shop.yaml', import.meta.url), 'utf8');

test("plan orders the paper's VoIP service, and leaves what has no value as written", async (context) => {
  const { json } = await sandbox.run(['plan', '--json', '-f', outsideData('network-services/voip.yaml', context)]);
  expect(json.order).toEqual(['ippbx', 'voipGateway', 'sipp']);
  expect(json.components.voipGateway).toEqual({
    waitingFor: ['ippbx.status.dataAddress'],
    document: {
      apiVersion: 'voipgw.example.com/v1alpha1',
      kind: 'VoipGW',
      metadata: { name: 'voip-network-service-gateway', namespace: 'default' },
      spec: { dispatchList: '[% ippbx.status.dataAddress %]', port: 5060 },
    },
  });
});

test('compose makes a kind, whose instances override its properties', async () => {
  const input = SHOP.replace('{ version: one }', '{ version: one, unset: ~ }');
  const { stdout } = await sandbox.run(['compose', '-f', '-', '--kind', 'Shop'], { input });
  expect(stdout).toContain('unset: ~');
  const instance =
    'apiVersion: shop.example.com/v1alpha1\nkind: Shop\nmetadata: { name: mine }\nspec: { version: 1.10, replicas: 5, verison: 2 }';
  const { json, stderr } = await sandbox.run(['plan', '--json', '-f', '-'], { input: `${stdout}---\n${instance}` });
  expect(json.components.web.document).toMatchObject({
    metadata: { name: 'mine-web' },
    spec: { groups: { main: { count: 5, parameters: { VERSION: '1.10' } } } },
  });
  expect(stderr).toContain('has no property verison; did you mean version?');
});

test.each([
  ['"[% version %]"', '"[% front.status.phase %]"', 18, 'cycle: web → front → web'],
  ['"[% replicas %]"', '[% replicas %]', 16, 'needs quotes'],
])('%s written as %s is refused with its line', async (from, to, line, message) => {
  const { code, json } = await sandbox.run(['validate', '--json', '-f', '-'], { input: SHOP.replace(from, to) });
  expect([code, json.errors]).toMatchObject([2, [{ line, message: expect.stringContaining(message) }]]);
});
