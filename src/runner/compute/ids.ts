import { randomUUID } from 'node:crypto';
import { QUEUED_ID, type QueuedServer } from '../../model/servers.ts';

/** Nova lets nobody choose a server's id, so a client is given one of ours, which begins with the time. */
export function newId(now: number): string {
  const time = now.toString(16).padStart(12, '0');
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

export const timeOf = (id: string): number => Number.parseInt(id.slice(0, 13).replace('-', ''), 16);

const QUEUED_IDS = new RegExp(QUEUED_ID, 'g');
const UUIDS = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

export const queuedIdsIn = (text: string): string[] => [...new Set(text.match(QUEUED_IDS))];

function swap(text: string, pairs: readonly (readonly [string | undefined, string | undefined])[]): string {
  const others = new Map(pairs);
  return text.replace(UUIDS, (id) => others.get(id) ?? id);
}

export const toNovaIds = (text: string, servers: readonly QueuedServer[]): string =>
  swap(
    text,
    servers.map(({ id, novaId }) => [id, novaId]),
  );

export const toQueuedIds = (text: string, servers: readonly QueuedServer[]): string =>
  swap(
    text,
    servers.map(({ id, novaId }) => [novaId, id]),
  );
