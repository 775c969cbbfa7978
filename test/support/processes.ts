import { closeSync, constants, existsSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** Whether any process has the FIFO open to read. Unlike a process id, this is not fooled by a zombie. */
export function isHeld(fifo) {
  try {
    closeSync(openSync(fifo, constants.O_WRONLY | constants.O_NONBLOCK));
    return true;
  } catch {
    return false;
  }
}

/** It follows no link, since an instance may have left one that leads in a circle. */
const filesIn = (folder) =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesIn(join(folder, entry.name)) : [join(folder, entry.name)],
  );

/** Ends the process groups that the process driver started under `folder`. They outlive their runner by design. */
export function endInstances(folder) {
  for (const path of filesIn(folder).filter((each) => basename(each) === 'pid')) {
    const pid = Number(readFileSync(path, 'utf8'));
    try {
      if (pid > 1 && isHeld(join(dirname(path), 'alive'))) process.kill(-pid, 'SIGKILL');
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  }
}

export const linesOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : []);

/** Returns what `look` gives, once that is truthy. */
export async function until(look, timeoutMs = 60_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(100)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`still not so after ${timeoutMs} ms: ${look}`);
}
