import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { messageOf } from '../../model/records.ts';

export interface ReloadSettings {
  /** The operator's shell commands, by the names that templates use. */
  commands: ReadonlyMap<string, string>;
  timeoutMs: number;
}

/** Runs the commands that make services read their files again. What is owed is on disk, so a crash loses no reload. */
export class Reloads {
  /** For each name, its files when it last succeeded. A null says that one of them has changed since. */
  readonly #done: Map<string, string | null>;

  readonly #record: string;

  /** `folder` gets the record and each command's last output. `root` has the hosts' files. */
  constructor(
    private readonly folder: string,
    private readonly root: string,
    private readonly settings: ReloadSettings,
  ) {
    this.#record = join(folder, 'done.json');
    this.#done = new Map(existsSync(this.#record) ? JSON.parse(readFileSync(this.#record, 'utf8')) : []);
    if (settings.commands.size > 0) mkdirSync(folder, { recursive: true });
  }

  /** To be called before a file that names it changes. */
  async owe(name: string | undefined): Promise<void> {
    if (name && this.#done.get(name) !== null && this.settings.commands.has(name)) await this.#save(name, null);
  }

  /** Given the files that name each reload, runs those that are owed or have gained or lost a file. Returns the failures. */
  async settle(files: ReadonlyMap<string, readonly string[]>, signal: AbortSignal): Promise<Map<string, string>> {
    const failures = new Map<string, string>();
    for (const name of new Set([...files.keys(), ...this.#done.keys()])) {
      const command = this.settings.commands.get(name);
      const paths = files.get(name)?.toSorted().join('\n');
      if (command === undefined && paths) failures.set(name, `the runner has no --reload named ${name}`);
      if (command === undefined || this.#done.get(name) === paths || signal.aborted) continue;
      const failure = await this.#run(name, command, signal).catch((error) => `failed (${messageOf(error)})`);
      if (failure) failures.set(name, `reload ${name} ${failure}; the runner's reloads/${name}.log has its output`);
      else await this.#save(name, paths);
    }
    return failures;
  }

  async #save(name: string, paths: string | null | undefined): Promise<void> {
    const others = [...this.#done].filter(([each]) => each !== name);
    await writeFileAtomic(this.#record, JSON.stringify(paths === undefined ? others : [...others, [name, paths]]));
    if (paths === undefined) this.#done.delete(name);
    else this.#done.set(name, paths);
  }

  /** Says how it failed. What it prints may quote anyone's files, and so stays on this machine. */
  async #run(name: string, command: string, stopping: AbortSignal): Promise<string | undefined> {
    const { FAIRSLICE_TOKEN: _, ...env } = process.env;
    const log = openSync(join(this.folder, `${name}.log`), 'w');
    const child = spawn(command, {
      shell: true,
      detached: true,
      stdio: ['ignore', log, log],
      env: { ...env, FAIRSLICE_FILES: this.root },
    });
    closeSync(log);
    const overdue = AbortSignal.timeout(this.settings.timeoutMs);
    try {
      const [code, signal] = await once(child, 'exit', { signal: AbortSignal.any([stopping, overdue]) });
      if (code === 0) return undefined;
      return signal ? `was ended by ${signal}` : `exited with ${code}`;
    } catch (error) {
      if (!child.pid) throw error;
      process.kill(-child.pid, 'SIGKILL');
      return overdue.aborted ? `was ended after ${this.settings.timeoutMs / 1000} s` : 'was interrupted';
    }
  }
}
