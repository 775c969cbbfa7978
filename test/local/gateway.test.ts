import { expect, onTestFinished, test } from 'vitest';
import { isLoopback, listen, nameFor } from '../../src/local/gateway.ts';
import { selfSigned } from '../support/certificate.ts';

test('only addresses of this machine alone count as loopback', () => {
  const local = ['127.0.0.1', '127.8.0.3', '::1', 'localhost'];
  const others = ['0.0.0.0', '::', '', '192.0.2.1', '127.example', 'localhost.example'];
  expect([...local, ...others].filter(isLoopback)).toEqual(local);
});

test('a listener on every interface goes by the name on its certificate', () => {
  expect(nameFor({ host: '0.0.0.0', tls: selfSigned() })).toBe('127.0.0.1');
  expect(nameFor({ host: '::1' })).toBe('[::1]');
});

test("a request past Lambda's limit is refused, and one at the limit is passed on", async () => {
  const { server, url } = await listen({ host: '127.0.0.1', port: 0 }, async ({ body }) => ({
    statusCode: 200,
    body: String(body.length),
  }));
  onTestFinished(() => server.close().closeAllConnections());
  const post = async (bytes) => (await fetch(url, { method: 'POST', body: 'x'.repeat(bytes) })).json();
  expect(await post(6 * 2 ** 20)).toBe(6 * 2 ** 20);
  expect(await post(6 * 2 ** 20 + 1)).toMatchObject({ status: 413, code: 'too-large' });
});

test("no request can pass for the ec2 function, which calls as a pool's runner with no token", async () => {
  const { server, url } = await listen({ host: '127.0.0.1', port: 0 }, async (event) => ({
    statusCode: 200,
    body: JSON.stringify(Object.keys(event)),
  }));
  onTestFinished(() => server.close().closeAllConnections());
  const claim = { runnerOf: 'lab' };
  const answer = await fetch(`${url}/?runnerOf=lab`, { method: 'POST', headers: claim, body: JSON.stringify(claim) });
  expect(await answer.json()).toEqual([
    'httpMethod',
    'path',
    'headers',
    'queryStringParameters',
    'body',
    'isBase64Encoded',
  ]);
});
