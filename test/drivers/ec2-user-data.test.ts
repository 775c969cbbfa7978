import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { load } from 'js-yaml';
import { expect, onTestFinished, test } from 'vitest';
import { portsOf } from '../../src/drivers/cloud-init.ts';
import { userDataOf } from '../../src/drivers/ec2/user-data.ts';
import { linesOf, until } from '../support/processes.ts';
import { termsOf } from './contract-site.ts';

const pathOf = (program) => ['/usr/bin', '/bin'].map((folder) => join(folder, program)).find(existsSync);
const runOf = (launch, more) => termsOf('ec2', { launch: { parameters: {}, ...launch }, ...more });

/** A stand-in for an instance: its metadata is on loopback, its clock is a file, and its PATH has nothing that could act on this machine. */
async function newMachine() {
  const root = mkdtempSync(join(tmpdir(), 'fairslice-'));
  const [bin, folder] = ['bin', 'etc'].map((name) => join(root, name));
  mkdirSync(bin);
  for (const program of ['mkdir', 'cat', 'mv', 'base64', 'curl'].filter(pathOf))
    symlinkSync(pathOf(program), join(bin, program));
  const stubs = {
    date: `cat ${root}/now`,
    sleep: `echo >>${root}/rounds; ${pathOf('sleep')} 0.02`,
    shutdown: `echo "$@" >>${root}/shutdowns`,
    'systemd-run': `echo "$@" >>${root}/units`,
  };
  for (const [name, script] of Object.entries(stubs))
    writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });

  const machine = { folder, tag: undefined, lines: (name) => linesOf(join(root, name)) };
  const server = createServer(({ method, url, headers }, answer) => {
    if (method === 'PUT' && url === '/api/token') return answer.end('secret');
    const isKnown =
      headers['x-aws-ec2-metadata-token'] === 'secret' && url === '/meta-data/tags/instance/fairslice:ends';
    return isKnown && machine.tag ? answer.end(machine.tag) : answer.writeHead(404).end('404');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const places = { folder, metadata: `http://127.0.0.1:${server.address().port}` };
  const env = { PATH: bin };
  let guard = { kill() {} };
  onTestFinished(() => {
    guard.kill();
    server.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  });
  return Object.assign(machine, {
    /** The clock never reads as empty. */
    setClock: (seconds) => execFileSync('/bin/sh', ['-c', `echo ${seconds} >next; mv next now`], { cwd: root }),
    boot(run) {
      guard.kill();
      execFileSync('/bin/sh', ['-c', load(userDataOf(run, places))[0].content], { env, cwd: root });
    },
    startUnit() {
      guard = spawn('/bin/sh', [machine.lines('units').at(-1).split(' ').at(-1)], { env, stdio: 'ignore' });
    },
    async settle() {
      const rounds = machine.lines('rounds').length;
      await until(() => machine.lines('rounds').length > rounds + 1);
      return machine.lines('shutdowns').length > 0 ? 'down' : 'up';
    },
  });
}

test.skipIf(!pathOf('curl')).each([
  ['at its first end, if it can read no tag', undefined, 1121],
  ['at its first end, if the tag is nonsense', 'soon', 1121],
  ['at the renewed end, also after a reboot and with no more metadata', '5000', 5000],
  ['at a shortened end', '500', 500],
])('with nobody to end it, an instance shuts down %s', async (_, tag, at) => {
  const machine = await newMachine();
  const run = runOf({}, { endsAt: 1_000_000, graceMs: 1000 });
  machine.setClock(0);
  for (machine.tag of [tag, undefined]) {
    machine.boot(run);
    machine.startUnit();
    await machine.settle();
  }
  machine.setClock(at - 1);
  expect(await machine.settle()).toBe('up');
  machine.setClock(at);
  expect(await machine.settle()).toBe('down');
});

test("a member's parameters arrive as text", async () => {
  const machine = await newMachine();
  const piece = fc.constantFrom("'", '"', '$(echo x)', '`echo x`', '\\', '\n', '\r\n', 'END', ' ', 'è😀', '#');
  const texts = fc.sample(
    fc.array(piece).map((pieces) => pieces.join('')),
    { numRuns: 40, seed: 8 },
  );
  const parameters = Object.fromEntries(texts.map((text, i) => [`P${i}`, text]));
  machine.boot(runOf({ parameters, ports: { web: { protocol: 'tcp' } } }));
  const script = `. ${machine.folder}/env; exec "$0" -p "JSON.stringify(process.env)"`;
  expect(JSON.parse(execFileSync('/bin/sh', ['-c', script, process.execPath], { env: {} }))).toMatchObject({
    ...parameters,
    PORT_WEB: '8081',
    FAIRSLICE_SLICE: 'job',
  });
});

test("the image's user data and the keys are parts of their own, and too much is refused", () => {
  const [userData, sshKeys] = ['#!/bin/sh\n\techo "è: $HOME" \n', ['ssh-ed25519 AAAA']];
  const [, own, keys] = load(userDataOf(runOf({ ec2: { userData }, sshKeys })));
  expect(own).toEqual({ type: 'text/x-shellscript', content: userData });
  expect(load(keys.content).ssh_authorized_keys).toEqual(sshKeys);
  expect(() => userDataOf(runOf({ parameters: { A: 'x'.repeat(12_000) } }))).toThrow(/EC2 allows 16384/);
});

test('a port that is left open gets a number that no other has', () => {
  const ports = { any: { protocol: 'udp' }, fixed: { protocol: 'tcp', port: 8081 } };
  expect(portsOf(runOf({ ports }))).toMatchObject({ any: { port: 8082 }, fixed: { port: 8081 } });
});
