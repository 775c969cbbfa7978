import type { Stored } from '../model/api.ts';
import type { Clock } from '../model/clock.ts';
import { isOver } from '../model/ledger.ts';
import { cursorOf, type InstanceLog, isChosen, type LogCursor, type LogsRequest, MOST_LOGS } from '../model/logs.ts';
import { own } from '../model/records.ts';
import type { Client, Scope } from './client.ts';
import { Unreachable } from './connection.ts';

const LONGEST_PAUSE_MS = 2000;

/** Whether the slice has, or may yet get, an instance of that choice that is not among `ended`. */
function hasMore({ spec, status }: Stored<'Slice'>, choice: LogsRequest, ended: ReadonlySet<string>): boolean {
  const chosen = status.instances.filter(isChosen(choice));
  if (chosen.some(({ id }) => !ended.has(id))) return true;
  if (isOver(status.phase)) return false;
  if (choice.group !== undefined && !own(spec.groups, choice.group)) return false;
  return status.instances.length === 0 || chosen.some(({ phase }) => phase === 'Lost');
}

/**
 * Gives each line of the chosen instances once, from `bytes` before the end, until they are all over. It waits for a
 * slice in the queue, and takes up instances that come later. A part without `text` says that a runner does not answer.
 */
export async function* followLogs(
  client: Pick<Client, 'get' | 'logs'>,
  clock: Clock,
  name: string,
  { bytes, ...choice }: Omit<LogsRequest, 'follow'>,
  scope: Scope,
): AsyncGenerator<InstanceLog> {
  const open = new Map<string, LogCursor>();
  const ended = new Set<string>();
  let slice = await client.get('Slice', name, scope);
  const { uid } = slice.metadata;
  const wasRunning = new Set(slice.status.instances.map(({ id }) => id));
  for (let pauseMs = 0; slice.metadata.uid === uid; slice = await client.get('Slice', name, scope)) {
    const { instances, phase } = slice.status;
    for (const instance of instances.filter(isChosen(choice))) {
      const { id } = instance;
      if (!open.has(id) && !ended.has(id))
        open.set(id, cursorOf({ ...instance, next: wasRunning.has(id) ? undefined : 0 }));
    }
    // Asked plainly, the server says why that choice will not do.
    if (open.size > MOST_LOGS || (open.size + ended.size === 0 && !hasMore(slice, choice, ended)))
      await client.logs(name, choice, scope);
    if (open.size === 0 && !hasMore(slice, choice, ended)) return;

    const follow = [...open.values()].slice(0, MOST_LOGS);
    const parts = follow.length > 0 ? await client.logs(name, { bytes, follow }, scope) : [];
    for (const part of parts) {
      if (part.text !== '') yield part;
      const isLive = instances.some(({ id, phase }) => id === part.id && phase !== 'Lost');
      if (part.text === undefined && isOver(phase)) throw new Unreachable(`the runner of ${part.host} does not answer`);
      if (part.text === undefined ? isLive : part.next !== undefined) open.set(part.id, cursorOf(part));
      else if (open.delete(part.id)) ended.add(part.id);
    }
    pauseMs = parts.some(({ text }) => text) ? 0 : Math.min(LONGEST_PAUSE_MS, pauseMs + 100);
    await clock.sleep(pauseMs);
  }
}
