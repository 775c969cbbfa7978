import { execFile, spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { load } from 'js-yaml';
import ssh2 from 'ssh2';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { selfSigned } from '../support/certificate.ts';
import { slice } from '../support/documents.ts';
import { Lab } from '../support/lab.ts';
import { until } from '../support/processes.ts';
import { describeWith, freePorts } from './peer.ts';
import { PODMAN_PROGRAMS, startPodman } from './start/podman.ts';

const example = (path) => readFileSync(new URL(`../../examples/${path}`, import.meta.url), 'utf8');
const digest = (data) => createHash('sha256').update(data).digest('hex');
const PASSWORD = 'open sesame $(x) "42"';

/** Gathers what a child prints, as it goes. */
function watched(child) {
  const seen = { child, text: '', closed: once(child, 'close').then(([code]) => code) };
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (data) => {
      seen.text += data;
    });
  return Object.assign(seen, { shows: (text) => until(() => seen.text.includes(text)) });
}

// docs/lab.md, with its units' commands and its documents, on loopback and with busybox in the place of Jupyter.
describeWith([...PODMAN_PROGRAMS, 'ssh', 'ssh-keygen', 'script'], 'a lab', () => {
  let [lab, podman, runner, runnerEnv, shellPort] = [];
  const tokens = {};
  const others = [];

  const as = (user, args, input) => lab.run(args, { env: { FAIRSLICE_TOKEN: tokens[user] }, input });
  const shell = (...words) => as('ana', ['shell', 'notebook', '--', ...words]);
  const instanceOf = async (name) => (await lab.status(name, 'vision')).instances[0];
  const apply = async (document, ...flags) =>
    expect(await as('ana', ['apply', '-f', '-', ...flags], JSON.stringify(document))).toMatchObject({ code: 0 });
  const start = (program, args) => {
    const child = spawn(program, args, { cwd: lab.folder, env: { ...lab.env, FAIRSLICE_TOKEN: tokens.ana } });
    others.push(child);
    return watched(child);
  };
  const ssh = (...args) =>
    start('ssh', ['-F', 'ssh_config', '-o', 'BatchMode=yes', '-o', 'IdentitiesOnly=yes', ...args]);

  function commandOf(unit, flags = '') {
    const [, line] = /^ExecStart=fairslice (.*)$/m.exec(example(`lab/${unit}`));
    const local = line.replace(/\/var\/lib\/|\/etc\/fairslice\/|\$\{CREDENTIALS_DIRECTORY\}\//g, '');
    return local.replace('0.0.0.0', '127.0.0.1').replace('$RUNNER_FLAGS', flags).split(' ');
  }

  async function startRunner() {
    const flags = [...podman.flags, '--shell-port', shellPort, '--name', 'h1', '--resources', 'cpu=4,memory=8Gi'];
    runner = watched(lab.spawn(commandOf('fairslice-runner.service', flags.join(' ')), runnerEnv));
    await runner.shows('serving zone h1');
  }

  function notebook() {
    const document = load(example('notebook/notebook.yaml'));
    const { main } = document.spec.groups;
    const script = `echo "token=$JUPYTER_TOKEN";
      exec httpd -f -p $PORT_HTTP -h .`;
    Object.assign(main.container, { image: podman.image, command: ['sh', '-c', script] });
    return document;
  }

  beforeAll(async () => {
    podman = await startPodman();
    lab = new Lab();
    const { cert, key } = selfSigned();
    lab.ca = cert;
    lab.env.FAIRSLICE_CA = lab.write('cert.pem', cert);
    lab.write('key.pem', key);
    await lab.up(...commandOf('fairslice.service').slice(1));
    const pool = example('lab/pool.yaml').replaceAll('/srv/fairslice', lab.folder).replace('nvcr.io', 'localhost');
    expect(await lab.run(['apply', '-f', '-'], { input: pool })).toMatchObject({ code: 0 });
    runnerEnv = { FAIRSLICE_TOKEN: (await lab.client.createToken({ role: 'runner', join: true })).token };
    [shellPort] = await freePorts(1);
    await startRunner();
    for (const user of ['ana', 'bo']) tokens[user] = (await lab.client.createToken({ project: 'vision', user })).token;
    mkdirSync(join(lab.folder, '.ssh'));
    for (const [path, type] of [
      ['.ssh/id', 'ed25519'],
      ['.ssh/old', 'rsa'],
      ['stranger', 'ed25519'],
    ])
      await promisify(execFile)('ssh-keygen', ['-q', '-N', '', '-t', type, '-f', join(lab.folder, path)]);

    expect(await as('ana', ['secret', 'set', 'notebook-token'], `${PASSWORD}\r\n`)).toMatchObject({ code: 0 });
    await apply(notebook(), '--ssh-keys');
    await lab.reach('notebook', 'Running', 'vision');
    lab.write('ssh_config', (await as('ana', ['shell', 'notebook', '--ssh-config'])).stdout);
  });

  afterAll(async () => {
    for (const child of others) child.kill('SIGKILL');
    await lab?.close();
    await podman?.close();
  });

  test("serves her home folder at the port that the status names, and her shell is hers, with the command's exit code", async () => {
    const script = 'echo hello >index.html; id -u; echo oops >&2; exit 7';
    expect(await shell(script)).toMatchObject({ code: 7, stdout: '1001\n', stderr: 'oops\n' });
    const { address, port } = (await instanceOf('notebook')).ports.http;
    expect(await (await fetch(`http://${address}:${port}/`)).text()).toBe('hello\n');
    expect((await as('ana', ['get', 'slice', 'notebook'])).stdout).toMatch(new RegExp(`http +tcp +${address}:${port}`));
    expect(await shell('printf', '%s|', "it's", '$HOME; x', '--help')).toMatchObject({
      stdout: "it's|$HOME; x|--help|",
    });
  });

  test('gives the instance its secret, and nothing else of the server or the runner has it', async () => {
    expect((await shell('echo "$JUPYTER_TOKEN"')).stdout).toBe(`${PASSWORD}\n`);
    expect((await as('ana', ['logs', 'notebook'])).stdout).toBe('token=***\n');
    const files = readdirSync(lab.folder, { recursive: true }).map((path) => join(lab.folder, path));
    const holders = files.filter((path) => statSync(path).isFile() && readFileSync(path).includes('open sesame'));
    expect(holders).toEqual([expect.stringMatching(/fairslice-runner\/.*\/log$/)]);
    expect(lab.server.log + runner.text).not.toContain('sesame');
  });

  test('carries large input, output and errors whole', async () => {
    const input = randomBytes(3 * 2 ** 20).toString('hex');
    const script = 'cat >/tmp/in; cat /tmp/in >&2 & cat /tmp/in; wait';
    const { code, stdout, stderr } = await as('ana', ['shell', 'notebook', '--', script], input);
    expect([code, digest(stdout), digest(stderr)]).toEqual([0, digest(input), digest(input)]);
  });

  test('gives a terminal that follows the window, passes on Ctrl-C, and is left as it was found', async () => {
    const cli = `${process.execPath} ${new URL('../../bin/fairslice.js', import.meta.url).pathname}`;
    const line = `tty >tty; stty rows 30 cols 100; stty -g >before; ${cli} shell notebook; echo left=$?; stty -g >after`;
    const terminal = start('script', ['-qec', line, '/dev/null']);
    const type = (text) => terminal.child.stdin.write(text);
    await terminal.shows('$ ');
    type('stty size\r');
    await terminal.shows('30 100');
    await promisify(execFile)('stty', ['-F', lab.lines('tty')[0], 'rows', '40', 'cols', '120']);
    type('until [ "$(stty size)" = "40 120" ]; do sleep 0.1; done; sh -c \'echo re""sized; exec sleep 600\'\r');
    await terminal.shows('resized');
    type('\x03');
    await terminal.shows('^C');
    type('exit 5\r');
    await terminal.closed;
    expect(terminal.text).toContain('left=5');
    expect(lab.lines('after')).toEqual(lab.lines('before'));
  });

  test('hangs up on the command of a member who is gone', async () => {
    const session = watched(
      lab.spawn(['shell', 'notebook', '--', 'echo in; exec sleep 777'], { FAIRSLICE_TOKEN: tokens.ana }),
    );
    await session.shows('in');
    await lab.kill(session.child);
    await until(async () => !/sleep 777/.test((await shell('ps')).stdout));
  });

  test('lets ssh in by her keys, to her container and its own ports only', async () => {
    for (const key of ['.ssh/id', '.ssh/old']) {
      const session = ssh('-i', key, 'notebook', 'id -u');
      expect([await session.closed, session.text]).toEqual([0, '1001\n']);
    }
    const own = ssh('-i', '.ssh/id', '-W', 'localhost:8888', 'notebook');
    own.child.stdin.write('GET / HTTP/1.0\r\n\r\n');
    await own.shows('hello');
    const { port } = new URL(lab.server.url);
    expect(await ssh('-i', '.ssh/id', '-W', `localhost:${port}`, 'notebook').closed).toBe(255);
    const stranger = ssh('-i', 'stranger', 'notebook', 'true');
    expect([await stranger.closed, stranger.text]).toEqual([255, expect.stringContaining('Permission denied')]);
  });

  test("keeps out another member, a pass to another's instance, and a public key without its private half", async () => {
    expect(await as('bo', ['shell', 'notebook', '--', 'true'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('belongs to ana'),
    });
    const bo = lab.clientFor(tokens.bo);
    await bo.apply([
      slice('his', { project: 'vision', container: { image: podman.image, command: ['sleep', '600'] } }),
    ]);
    await lab.reach('his', 'Running', 'vision');
    const [{ pass, instance: his }, { id: hers }] = [await bo.pass('his'), await instanceOf('notebook')];
    const logsIn = (login) => {
      const client = new ssh2.Client().connect({ host: '127.0.0.1', port: shellPort, ...login }).on('error', () => {});
      return once(client, 'ready')
        .then(
          () => true,
          () => false,
        )
        .finally(() => client.end());
    };
    const keyIn = (path) => ssh2.utils.parseKey(readFileSync(join(lab.folder, path)));
    const mismatched = Object.assign(keyIn('stranger'), { getPublicSSH: () => keyIn('.ssh/id.pub').getPublicSSH() });
    const byKey = (key) => ({ username: hers, authHandler: [{ type: 'publickey', username: hers, key }] });
    expect(await logsIn({ username: his, password: pass })).toBe(true);
    expect(await logsIn({ username: hers, password: pass })).toBe(false);
    expect(await logsIn(byKey(keyIn('.ssh/id')))).toBe(true);
    expect(await logsIn(byKey(mismatched))).toBe(false);
    await bo.delete('Slice', 'his');
  });

  test('follows a log to its end through restarts of the instance and the runner', async () => {
    const script = `[ -e counted ] && { seq 3001 6000; printf "$KEY"; exit 0; }
      seq 1 3000; touch counted; until [ -e go ]; do sleep 0.1; done; exit 1`;
    const container = { image: podman.image, command: ['sh', '-c', script], directory: '/home/me' };
    const group = {
      container,
      mounts: ['home'],
      restart: 'on-failure',
      secrets: { KEY: 'notebook-token' },
      ports: { sip: '5060/udp' },
    };
    await apply(slice('count', { project: 'vision', ...group }));
    const follower = watched(lab.spawn(['logs', 'count', '--follow'], { FAIRSLICE_TOKEN: tokens.ana }));
    await follower.shows('3000\n');
    expect(
      (await lab.when('count', ({ instances }) => instances[0].ports, 'vision')).instances[0].ports.sip.protocol,
    ).toBe('udp');
    await lab.kill(runner.child);
    await startRunner();
    await until(async () => (await as('ana', ['shell', 'count', '--', 'touch go'])).code !== 1);
    expect(await follower.closed).toBe(0);
    expect(follower.text).toBe(`${Array.from({ length: 6000 }, (_, i) => `${i + 1}\n`).join('')}***`);
  });

  test('shows out whoever is in when a key is taken away, and restarts nothing', async () => {
    const session = ssh('-i', '.ssh/old', 'notebook', 'echo in; sleep 600');
    await session.shows('in');
    await apply(notebook(), '--ssh-keys', '.ssh/id.pub');
    expect(await session.closed).toBe(255);
    expect(await ssh('-i', '.ssh/old', 'notebook', 'true').closed).toBe(255);
    expect(await ssh('-i', '.ssh/id', 'notebook', 'test -e /tmp/in').closed).toBe(0);
  });

  test('ends her shell with the slice', async () => {
    const session = watched(
      lab.spawn(['shell', 'notebook', '--', 'echo in; sleep 600'], { FAIRSLICE_TOKEN: tokens.ana }),
    );
    await session.shows('in');
    await lab.end('notebook', 'vision');
    expect(await session.closed).toBeGreaterThan(128);
    await lab.reach('notebook', 'Ended', 'vision');
    expect(await shell('true')).toMatchObject({ code: 1, stderr: expect.stringContaining('is not running') });
  });
});
