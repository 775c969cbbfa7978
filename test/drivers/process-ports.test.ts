import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ProcessDriver } from '../../src/drivers/process.ts';
import { endInstances, until } from '../support/processes.ts';

const SERVER = `const { PORT_WEB_UI, PORT_SIP, KEY } = process.env;
  const udp = require('dgram').createSocket('udp4').on('message', (_, from) => udp.send(KEY, from.port, from.address));
  const http = require('http').createServer((_, answer) => answer.end('web'));
  udp.bind(PORT_SIP, '127.0.0.1', () => http.listen(PORT_WEB_UI, '127.0.0.1', () => console.log('up')));`;

test('a process gets its secrets, and answers at the named ports that a later runner finds', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'fairslice-'));
  const udp = createSocket('udp4');
  onTestFinished(() => {
    udp.close();
    endInstances(folder);
    rmSync(folder, { recursive: true, maxRetries: 3 });
  });
  const ports = { 'web-ui': { protocol: 'tcp', port: 80 }, sip: { protocol: 'udp' } };
  const launch = { process: { command: [process.execPath, '-e', SERVER] }, ports };
  const run = {
    instance: 'a.0',
    number: 0,
    host: 'h',
    address: '127.0.0.1',
    launch,
    endsAt: Date.now() + 60_000,
    graceMs: 0,
  };
  await new ProcessDriver(folder).start({ ...run, secrets: { KEY: 'two\nlines $x' } });
  const driver = new ProcessDriver(folder);
  await until(() => driver.logs('a.0', 10));

  const [
    {
      ports: { 'web-ui': web, sip },
    },
  ] = await driver.observe([run]);
  expect(await (await fetch(`http://${web.address}:${web.port}`)).text()).toBe('web');
  udp.send('?', sip.port, sip.address);
  expect([sip.protocol, String((await once(udp, 'message'))[0])]).toEqual(['udp', 'two\nlines $x']);
});
