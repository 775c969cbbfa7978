import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, test } from 'vitest';

const TOOLS = fileURLToPath(new URL('../../.tools', import.meta.url));
const FOLDERS = [
  join(TOOLS, 'kubernetes/bin'),
  ...(process.env.PATH ?? '').split(delimiter),
  '/usr/sbin',
  join(TOOLS, 'moto/bin'),
];

/** Peers find each other's programs, and reach nothing but loopback: no proxy or account of the caller's gets through. */
export const PEER_ENV = { PATH: FOLDERS.join(delimiter), LANG: 'C.UTF-8', AWS_EC2_METADATA_DISABLED: 'true' };

const isInstalled = (program) =>
  isAbsolute(program) ? existsSync(program) : FOLDERS.some((folder) => existsSync(join(folder, program)));

/** A suite that needs these programs. Without one it skips and says so, or fails where FAIRSLICE_REQUIRE_PEERS is set. */
export function describeWith(programs, title, suite) {
  const missing = programs.filter((program) => !isInstalled(program));
  if (missing.length === 0) return describe(title, suite);
  const cause = `${missing.join(', ')} must be installed: see test/peers/install.sh`;
  return test(title, ({ skip }) => {
    if (process.env.FAIRSLICE_REQUIRE_PEERS) throw new Error(cause);
    skip(cause);
  });
}

/** As many different loopback ports as asked for, all free a moment ago. */
export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

const hasExited = (child) => child.exitCode !== null || child.signalCode !== null;

function signalGroup(child, signal) {
  try {
    process.kill(-child.pid, signal);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

/** The daemons of one real peer, and the scratch folder that holds their state and logs. */
export class Peer {
  #daemons = new Map();

  /** The folder's name is short, since a Unix socket's path may have only 107 bytes. */
  constructor(name, env = {}) {
    this.folder = mkdtempSync(join(tmpdir(), `${name}-`));
    this.env = { ...PEER_ENV, HOME: this.folder, ...env };
  }

  path(...steps) {
    return join(this.folder, ...steps);
  }

  /** Runs a program to its end, and returns what it printed. */
  async run(program, args = [], env = {}) {
    const options = { cwd: this.folder, env: { ...this.env, ...env }, maxBuffer: 2 ** 30 };
    return (await promisify(execFile)(program, args, options)).stdout;
  }

  /** Starts a program that stays in the foreground, in a process group of its own. It logs to NAME.log. */
  start(name, program, args = [], env = {}) {
    const log = openSync(this.path(`${name}.log`), 'a');
    const options = { cwd: this.folder, env: { ...this.env, ...env }, stdio: ['ignore', log, log], detached: true };
    const child = spawn(program, args, options);
    closeSync(log);
    this.#daemons.set(name, child);
    return child;
  }

  logOf(name) {
    return readFileSync(this.path(`${name}.log`), 'utf8');
  }

  /** Tries `look` until it neither throws nor gives false. It gives up at once, with the log, if a daemon has died. */
  async until(look, timeoutMs = 180_000) {
    for (const deadline = Date.now() + timeoutMs; ; await sleep(200)) {
      const [dead] = [...this.#daemons].find(([, child]) => hasExited(child)) ?? [];
      if (dead) throw new Error(`${dead} has exited:\n${this.logOf(dead).slice(-2000)}`);
      try {
        const found = await look();
        if (found === false) throw new Error(`still not so: ${look}`);
        return found;
      } catch (error) {
        if (Date.now() > deadline) throw error;
      }
    }
  }

  async stop(name) {
    const child = this.#daemons.get(name);
    this.#daemons.delete(name);
    signalGroup(child, 'SIGTERM');
    for (let waits = 0; waits < 100 && !hasExited(child); waits++) await sleep(50);
    signalGroup(child, 'SIGKILL');
  }

  /** Stops every daemon, newest first, and removes the folder. */
  async close() {
    for (const name of [...this.#daemons.keys()].reverse()) await this.stop(name);
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
