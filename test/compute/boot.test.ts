import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { requestOf } from '../../src/runner/compute/boot.ts';

test("a trust that is gone fails its server, and the runner's own wrong password only delays it", async () => {
  const keystone = createServer(async (request, response) => {
    const status = /OS-TRUST|wrong/.test(await text(request)) ? 401 : 201;
    response.writeHead(status, { 'x-subject-token': 'runner' }).end('{"token": {}}');
  }).listen(0, '127.0.0.1');
  await once(keystone, 'listening');
  onTestFinished(() => keystone.close().closeAllConnections());
  const client = { request: async () => ({ request: '{"trust": "gone"}', resources: {} }) };
  const authUrl = `http://127.0.0.1:${keystone.address().port}`;
  const bootWith = (password) => requestOf({ owner: 'ana' }, { client }, { authUrl, auth: { identity: { password } } });

  await expect(bootWith('right')).rejects.toThrow('ana has withdrawn the trust');
  await expect(bootWith('wrong')).rejects.toMatchObject({ isTransient: true });
});
