import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../model/quantity.ts';
import { INSTANCE_ID } from '../model/runners.ts';
import { isAlive, signalGroup, spawnDetached, writeEnd } from './detached.ts';
import type { Driver, Observation, Role, Run, Survivor } from './driver.ts';
import { namesIn, readNumber, removeOld, tailOf, writeRole } from './folders.ts';
import { readOutputs } from './outputs.ts';
import { supervisor } from './supervisor.ts';
import { identityOf } from './variables.ts';

const START_TIMEOUT_MS = 10 * SECOND;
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
      ...identityOf(run),
      FAIRSLICE_OUTPUTS: join(folder, 'outputs'),
      FAIRSLICE_FILES: join(this.#root, '..', 'files', run.host),
      ...(run.hasRole && { FAIRSLICE_ROLE_FILE: join(folder, 'role') }),
    };
    const carried = Object.fromEntries(Object.entries(variables).map((pair, i) => [`v${i}`, pair.join('=')]));
    const grace = String(Math.ceil(run.graceMs / SECOND));
    const script = ['-c', supervisor(Object.keys(carried)), 'fairslice', folder, grace, ...command];
    const env = { ...carried, PATH: variables.PATH };
    await spawnDetached(this.shell, script, { cwd: directory, env });
  }

  extend(run: Run): Promise<void> {
    return writeEnd(this.#folder(run), run.endsAt);
  }

  tell(run: Run, role: Role): Promise<void> {
    return writeRole(this.#folder(run), role);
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
    signalGroup(pid, force ? 'SIGKILL' : 'SIGTERM');
    if (!force) await writeFile(join(folder, 'stopping'), '');
  }

  logs(instance: string, bytes: number): Promise<string> {
    return tailOf(join(this.#root, instance, 'log'), bytes);
  }

  tidy(keep: ReadonlySet<string>): Promise<void> {
    return removeOld(this.#root, keep);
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
