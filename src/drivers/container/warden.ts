import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SECOND } from '../../model/quantity.ts';
import { AWAIT_END, isAlive, signalGroup, spawnDetached } from '../detached.ts';
import { readNumber } from '../folders.ts';
import type { EngineAddress } from './engine.ts';

// The Engine API has no deadline, and an image may hold nothing that could keep one. So a shell on the host, which
// outlives the runner and which the container cannot reach, waits for the lease's end and then has the engine stop it.

const SCRIPT = `
run=$1
shift
trap '' HUP
[ -p "$run/alive" ] || mkfifo "$run/alive"
echo $$ >"$run/pid" || exit
exec 3<>"$run/alive"
${AWAIT_END}
exec "$@"
`;

/** Asks until the engine has answered, or nothing is left of the run. */
const STOP = `
const [folder, request] = process.argv.slice(1);
const again = () => require('node:fs').existsSync(folder) && setTimeout(ask, 2000);
const ask = () => require('node:http')
  .request(JSON.parse(request), (answer) => [204, 304, 404].includes(answer.resume().statusCode) || again())
  .on('error', again)
  .end();
ask();
`;

/** Starts a run's warden, unless it has one. */
export async function postWarden(folder: string, engine: EngineAddress, name: string, graceMs: number): Promise<void> {
  if (isAlive(folder)) return;
  const request = { ...engine, method: 'POST', path: `/containers/${name}/stop?t=${Math.ceil(graceMs / SECOND)}` };
  const command = [process.execPath, '-e', STOP, folder, JSON.stringify(request)];
  const env = { PATH: process.env.PATH ?? '/usr/bin:/bin' };
  await spawnDetached('/bin/sh', ['-c', SCRIPT, 'fairslice-warden', folder, ...command], { cwd: '/', env });
}

export function dismissWarden(folder: string): void {
  // One that is still on its way finds no time left.
  writeFileSync(join(folder, 'ends'), '');
  const pid = readNumber(join(folder, 'pid'));
  if (pid && isAlive(folder)) signalGroup(pid, 'SIGKILL');
}
