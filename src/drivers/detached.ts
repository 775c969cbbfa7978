import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync, readdirSync, statSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { SECOND } from '../model/quantity.ts';
import { hasCode } from './folders.ts';

// Shells that outlive the runner, so that a lease ends on time without it.

/** The runner gets this long to end a lease before a shell steps in. */
const DELAY_SECONDS = 2;

export const writeEnd = (folder: string, endsAt: number): Promise<void> =>
  writeFileAtomic(join(folder, 'ends'), `${Math.ceil(endsAt / SECOND) + DELAY_SECONDS}\n`, { fsync: false });

/** Waits for the time that `writeEnd` last put in the folder `$run`. */
export const AWAIT_END = `while read -r ends <"$run/ends" && left=$((ends - $(date +%s))) && [ "$left" -gt 0 ]; do
  sleep $((left < 60 ? left : 60))
done`;

/** Opening a FIFO to write, without waiting, succeeds only while someone has it open to read. */
export function isAlive(folder: string): boolean {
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

/** Starts a program as the leader of a new process group. */
export async function spawnDetached(program: string, args: string[], options: SpawnOptions): Promise<void> {
  const child = spawnWithoutFiles(program, args, { ...options, detached: true });
  child.unref();
  await once(child, 'spawn');
}

export function signalGroup(leader: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-leader, signal);
  } catch (error) {
    if (!hasCode(error, 'ESRCH')) throw error;
  }
}
