import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as turn } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readOutputs } from '../../src/drivers/outputs.ts';
import { knock, Probes } from '../../src/runner/probes.ts';
import { nextStep } from '../../src/runner/steps.ts';

const RUNNING = { state: 'running', address: '127.0.0.1', port: 4000 };

/** One lease, stepped as the runner does, with a probe each second that passes while `site.well` holds. */
function siteWith(restart, probe = {}) {
  const launch = { image: 'web', parameters: {}, restart, probe: { every: '1s', startWithin: '10s', ...probe } };
  const terms = { driver: 'process', launch, endsAt: 1e9, graceMs: 2000 };
  const site = {
    now: 0,
    well: false,
    knocks: [],
    lease: { uid: 'u', serial: 0, terms, run: { number: 0, launch, endsAt: 1e9 } },
  };
  const probes = new Probes({
    now: () => site.now,
    knock: async (target) => {
      site.knocks.push(target);
      if (!site.well) throw Object.assign(new Error('refused'), { code: 'ECONNREFUSED' });
    },
  });
  site.look = async (seconds, seen = RUNNING) => {
    site.now = seconds * 1000;
    probes.review(site.lease, seen);
    await turn();
    const { lease, action } = nextStep(site.lease, terms, probes.review(site.lease, seen), site.now);
    site.lease = lease;
    return [lease.ready, action];
  };
  return site;
}

describe('a probe', () => {
  test('holds readiness back until it passes, and forgives failures that are not in a row', async () => {
    const site = siteWith('on-failure');
    const seen = [];
    for (const [second, well] of [false, false, false, false, true, false, false, true, false, false].entries()) {
      site.well = well;
      seen.push(await site.look(second));
    }

    expect(seen).toEqual([...Array(4).fill([false, undefined]), ...Array(6).fill([true, undefined])]);
    expect(await site.look(10)).toEqual([false, 'stop']);
    expect(site.lease.warning).toBe('its probe failed: ECONNREFUSED');
    expect(await site.look(12)).toEqual([false, 'kill']);
  });

  test('that never passes restarts its instance, even one that then exits with 0', async () => {
    const site = siteWith('on-failure');

    expect([await site.look(0), await site.look(9), await site.look(10)].map(([, action]) => action)).toEqual([
      undefined,
      undefined,
      'stop',
    ]);
    await site.look(11, { state: 'exited', exitCode: 0 });

    expect(site.lease.run).toMatchObject({ number: 1, notBefore: 11_500 });
    expect(await site.look(12)).toEqual([false, 'extend']);
  });

  test('fails an instance that may not restart, and says why', async () => {
    const site = siteWith('never');
    await site.look(0);
    await site.look(10);

    await site.look(11, { state: 'exited', exitCode: 0 });

    expect(site.lease).toMatchObject({
      end: { exited: true },
      exitCode: undefined,
      warning: 'its probe failed: ECONNREFUSED',
    });
  });

  test('goes to the named port, whatever the outputs say', async () => {
    const site = siteWith('never', { port: 'admin', http: '/health' });
    const ports = { admin: { protocol: 'tcp', address: '127.0.0.2', port: 9 } };

    await site.look(0, { ...RUNNING, ports, outputs: { address: '127.0.0.3', port: 1 } });

    expect(site.knocks).toEqual([{ host: '127.0.0.2', port: 9, path: '/health' }]);
  });

  test('over a real socket passes on an answer, follows no redirect, and fails on an error, a hang or a closed port', async () => {
    const asked = [];
    const server = createServer(({ url }, response) => {
      asked.push(url);
      if (url === '/101') response.writeHead(101, { connection: 'upgrade', upgrade: 'websocket' }).end();
      else if (url !== '/hang') response.writeHead(Number(url.slice(1)), { location: '/500' }).end();
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const target = { host: '127.0.0.1', port: server.address().port };

    for (const path of [undefined, '/200', '/302']) await knock({ ...target, path }, 30_000);
    expect(asked).toEqual(['/200', '/302']);
    await expect(knock({ ...target, path: '/503' }, 30_000)).rejects.toThrow('status 503');
    await expect(knock({ ...target, path: '/hang' }, 50)).rejects.toThrow('aborted');
    await expect(knock({ ...target, path: '/101' }, 200)).rejects.toThrow('aborted');
    server.closeAllConnections();
    await once(server.close(), 'close');
    await expect(knock(target, 30_000)).rejects.toThrow('ECONNREFUSED');
  });
});

describe('outputs', () => {
  test('are published at once, then at most every 5 s, and kept while the file is being rewritten', async () => {
    const site = siteWith('never');
    site.well = true;
    const seen = [];
    for (const [second, outputs] of [
      [0, { n: 1 }],
      [1, { n: 2 }],
      [5, { n: 3 }],
      [11, undefined],
    ]) {
      await site.look(second, { ...RUNNING, outputs });
      seen.push(site.lease.outputs.n);
    }

    expect(seen).toEqual([1, 1, 3, 3]);
  });

  test('do not hold back the cause of a change in readiness', () => {
    const terms = { endsAt: 1e9 };
    const up = nextStep({ run: { number: 0 } }, terms, { ...RUNNING, outputs: { id: 'a' } }, 0).lease;

    const { lease } = nextStep(up, terms, { ...RUNNING, ready: false, warning: 'it is off' }, 1000);

    expect(lease).toMatchObject({ ready: false, warning: 'it is off', outputs: { id: 'a' } });
  });

  test('come only from a small, plain file of JSON, and no warning quotes it', () => {
    const folder = mkdtempSync(join(tmpdir(), 'outputs-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const read = (text) => {
      writeFileSync(join(folder, 'file'), text);
      return readOutputs(join(folder, 'file'));
    };
    const refusal = (cause) => ({ warning: expect.stringMatching(cause) });

    expect(read('')).toEqual({});
    expect(read('token=hunter2')).toEqual({
      warning: 'its outputs were not read: they are not JSON, like {"calls": 3}',
    });
    expect(read('{"a": {"b": 1}}')).toEqual(refusal(/: a /));
    expect(read(JSON.stringify({ a: 'x'.repeat(1024) }))).toEqual(refusal(/more than 1024 bytes/));
    expect(read(' '.repeat(1e6))).toEqual(refusal(/more than 1024 bytes/));
    expect(read('\ufeff{"calls": 3,\r\n "url": "é"}\r\n')).toEqual({ outputs: { calls: 3, url: 'é' } });
    symlinkSync(join(folder, 'file'), join(folder, 'link'));
    execFileSync('mkfifo', [join(folder, 'fifo')]);
    expect(readOutputs(join(folder, 'link'))).toEqual(refusal(/ELOOP$/));
    expect(readOutputs(join(folder, 'fifo'))).toEqual(refusal(/not a plain file/));
  });
});
