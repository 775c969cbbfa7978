import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, existsSync, openSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { mkdir, open, readdir, rm, stat, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { devNull } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import writeFileAtomic from 'write-file-atomic';
import { DAY, SECOND } from '../model/quantity.ts';
import { INSTANCE_ID } from '../model/runners.ts';
import type { Driver, Observation, Role, Run, Survivor } from './driver.ts';
import { readOutputs } from './outputs.ts';
import { supervisor } from './supervisor.ts';

const KEEP_LOGS_MS = 7 * DAY;
const START_TIMEOUT_MS = 10 * SECOND;
/** The runner gets this long to end a lease before the supervisor steps in. */
const SUPERVISOR_DELAY_SECONDS = 2;

const hasCode = (error: unknown, ...codes: string[]): boolean =>
  codes.includes((error as NodeJS.ErrnoException).code ?? '');

const namesIn = (folder: string): Promise<string[]> =>
  readdir(folder).catch((error: unknown) => (hasCode(error, 'ENOENT', 'ENOTDIR') ? [] : Promise.reject(error)));

function readNumber(path: string): number | undefined {
  const text = existsSync(path) ? readFileSync(path, 'utf8') : '';
  return text.endsWith('\n') ? Number(text) : undefined;
}

/** Opening a FIFO to write, without waiting, succeeds only while someone has it open to read. */
function isAlive(folder: string): boolean {
  try {
    closeSync(openSync(join(folder, 'alive'), constants.O_WRONLY | constants.O_NONBLOCK));
    return true;
  } catch (error) {
    if (hasCode(error, 'ENXIO', 'ENOENT', 'EISDIR')) return false;
    throw error;
  }
}

/**
 * LevelDB opens its files to be inherited, so an instance could write to them, and would keep them on disk once deleted.
 * Node cannot close a child's descriptors, but it can put something else in their place.
 */
function spawnWithoutFiles(program: string, args: string[], options: SpawnOptions): ChildProcess {
  const isFile = (fd: number): boolean => statSync(`/dev/fd/${fd}`, { throwIfNoEntry: false })?.isFile() === true;
  const files = new Set(readdirSync('/dev/fd').map(Number).filter(isFile));
  const nothing = openSync(devNull, 'r+');
  try {
    const stdio = Array.from({ length: Math.max(2, ...files) + 1 }, (_, fd) => (files.has(fd) ? nothing : 'ignore'));
    return spawn(program, args, { ...options, stdio });
  } finally {
    closeSync(nothing);
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Runs each instance as a process group on this machine, as the runner's own user. It isolates and limits nothing. */
export class ProcessDriver implements Driver {
  readonly #root: string;
  /** By instance. A port that an instance has not bound yet still looks free. */
  readonly #ports = new Map<string, number>();

  constructor(
    root: string,
    private readonly shell = '/bin/sh',
  ) {
    this.#root = resolve(root);
  }

  async start(run: Run): Promise<void> {
    const folder = this.#folder(run);
    if (!existsSync(join(folder, 'alive'))) await this.#spawn(run, folder);
    for (const until = Date.now() + START_TIMEOUT_MS; readNumber(join(folder, 'pid')) === undefined; await sleep(2)) {
      if (Date.now() > until || statSync(join(folder, 'alive'), { throwIfNoEntry: false })?.isDirectory())
        throw new Error('its supervisor did not start');
    }
  }

  async #spawn(run: Run, folder: string): Promise<void> {
    const { command, directory = '.' } = run.launch?.process ?? {};
    if (!command) throw new Error('its image has no process entry');
    if (command[0]?.includes('=')) throw new Error(`${command[0]} is not a program; variables go in parameters`);
    if (!existsSync(directory)) throw new Error(`the directory ${directory} does not exist`);
    const home = join(this.#root, run.instance, 'home');
    for (const path of [folder, home]) await mkdir(path, { recursive: true, mode: 0o700 });
    await this.extend(run);
    if (run.hasRole) await this.tell(run, { role: 'backup' });
    const port = await this.#choosePort(run.instance);
    await writeFile(join(folder, 'port'), `${port}\n`);

    const variables = {
      ...run.launch?.parameters,
      PATH: process.env.PATH ?? '/usr/bin:/bin',
      HOME: home,
      PORT: String(port),
      FAIRSLICE_PROJECT: run.project,
      FAIRSLICE_SLICE: run.slice,
      FAIRSLICE_GROUP: run.group,
      FAIRSLICE_INDEX: String(run.index),
      FAIRSLICE_HOST: run.host,
      FAIRSLICE_ADDRESS: run.address ?? '',
      FAIRSLICE_OUTPUTS: join(folder, 'outputs'),
      FAIRSLICE_FILES: join(this.#root, '..', 'files', run.host),
      ...(run.hasRole && { FAIRSLICE_ROLE_FILE: join(folder, 'role') }),
    };
    const carried = Object.fromEntries(Object.entries(variables).map((pair, i) => [`v${i}`, pair.join('=')]));
    const grace = String(Math.ceil(run.graceMs / SECOND));
    const script = ['-c', supervisor(Object.keys(carried)), 'fairslice', folder, grace, ...command];
    const env = { ...carried, PATH: variables.PATH };
    const child = spawnWithoutFiles(this.shell, script, { cwd: directory, env, detached: true });
    child.unref();
    await once(child, 'spawn');
  }

  async extend(run: Run): Promise<void> {
    await writeFileAtomic(
      join(this.#folder(run), 'ends'),
      `${Math.ceil(run.endsAt / SECOND) + SUPERVISOR_DELAY_SECONDS}\n`,
      { fsync: false },
    );
  }

  async tell(run: Run, role: Role): Promise<void> {
    await writeFileAtomic(join(this.#folder(run), 'role'), `${JSON.stringify(role)}\n`, { fsync: false });
  }

  async observe(runs: readonly Run[]): Promise<Observation[]> {
    return runs.map((run) => {
      const folder = this.#folder(run);
      if (readNumber(join(folder, 'pid')) === undefined) return { state: 'absent' };
      if (isAlive(folder)) {
        const port = this.#ports.get(run.instance) ?? readNumber(join(folder, 'port'));
        if (port !== undefined) this.#ports.set(run.instance, port);
        return { state: 'running', address: run.address, port, ...readOutputs(join(folder, 'outputs')) };
      }
      this.#ports.delete(run.instance);
      const exit = join(folder, 'exit');
      return { state: 'exited', exitCode: readNumber(exit), at: statSync(exit, { throwIfNoEntry: false })?.mtimeMs };
    });
  }

  async survey(): Promise<Survivor[]> {
    const survivors: Survivor[] = [];
    for (const instance of (await namesIn(this.#root)).filter((name) => INSTANCE_ID.test(name))) {
      for (const name of await namesIn(join(this.#root, instance))) {
        const folder = join(this.#root, instance, name);
        if (name.startsWith('run-') && isAlive(folder))
          survivors.push({ instance, kill: () => this.#stop(folder, true) });
      }
    }
    return survivors;
  }

  stop(run: Run, force: boolean): Promise<void> {
    return this.#stop(this.#folder(run), force);
  }

  async #stop(folder: string, force: boolean): Promise<void> {
    const pid = readNumber(join(folder, 'pid'));
    // A folder in the FIFO's place turns away a supervisor that is still on its way.
    if (force && !existsSync(join(folder, 'alive')))
      await mkdir(join(folder, 'alive'), { recursive: true, mode: 0o700 });
    if (!pid || !isAlive(folder) || (!force && existsSync(join(folder, 'stopping')))) return;
    try {
      process.kill(-pid, force ? 'SIGKILL' : 'SIGTERM');
    } catch (error) {
      if (!hasCode(error, 'ESRCH')) throw error;
    }
    if (!force) await writeFile(join(folder, 'stopping'), '');
  }

  async logs(instance: string, bytes: number): Promise<string> {
    const path = join(this.#root, instance, 'log');
    if (!existsSync(path)) return '';
    const file = await open(path);
    try {
      const { size } = await file.stat();
      const { buffer, bytesRead } = await file.read(Buffer.alloc(bytes), 0, bytes, Math.max(0, size - bytes));
      return buffer.toString('utf8', 0, bytesRead);
    } finally {
      await file.close();
    }
  }

  async tidy(keep: ReadonlySet<string>): Promise<void> {
    for (const instance of existsSync(this.#root) ? await readdir(this.#root) : []) {
      const folder = join(this.#root, instance);
      const changed = await Promise.all(
        ['.', ...(await readdir(folder))].map(async (name) => (await stat(join(folder, name))).mtimeMs),
      );
      if (!keep.has(instance) && Math.max(...changed) < Date.now() - KEEP_LOGS_MS)
        await rm(folder, { recursive: true, force: true });
    }
  }

  #folder({ instance, number }: Run): string {
    return join(this.#root, instance, `run-${number}`);
  }

  async #choosePort(instance: string): Promise<number> {
    for (;;) {
      const port = await freePort();
      if ([...this.#ports.values()].includes(port)) continue;
      this.#ports.set(instance, port);
      return port;
    }
  }
}
