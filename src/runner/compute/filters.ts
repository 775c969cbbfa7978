import { runInNewContext } from 'node:vm';
import { own } from '../../model/records.ts';
import type { QueuedServer } from '../../model/servers.ts';
import { Fault } from './messages.ts';
import { statesOf } from './views.ts';

// Nova's filters of a list, for the servers that it cannot judge.

type Filter = (server: QueuedServer, value: string) => boolean;

const MATCH_WITHIN_MS = 100;

export const isTrue = (value: string | null): boolean => /^(|1|t|true|on|y|yes)$/i.test(value ?? 'no');

const hasAll: Filter = ({ tags }, wanted) => wanted.split(',').every((tag) => tags.includes(tag));
const hasAny: Filter = ({ tags }, wanted) => wanted.split(',').some((tag) => tags.includes(tag));
const never: Filter = () => false;

/** Of these, Nova has other values for a booted server than its client was told. */
export const AS_ASKED: Record<string, Filter> = {
  flavor: ({ flavor }, id) => flavor.id === id,
  reservation_id: ({ reservationId }, id) => reservationId === id,
  uuid: ({ id }, wanted) => id === wanted,
};

const UNBOOTED: Record<string, Filter> = {
  ...AS_ASKED,
  image: ({ image }, id) => image === id,
  user_id: ({ userId }, id) => userId === id,
  key_name: ({ keyName }, name) => keyName === name,
  availability_zone: ({ availabilityZone }, name) => availabilityZone === name,
  vm_state: (server, state) => statesOf(server).vm === state,
  task_state: (server, state) => statesOf(server).task === state,
  tags: hasAll,
  'tags-any': hasAny,
  'not-tags': (server, tags) => !hasAll(server, tags),
  'not-tags-any': (server, tags) => !hasAny(server, tags),
  'changes-since': ({ createdAt }, time) => Date.parse(createdAt) >= inUtc(time),
  'changes-before': ({ createdAt }, time) => Date.parse(createdAt) <= inUtc(time),
  deleted: (_, value) => !isTrue(value),
  locked: (_, value) => !isTrue(value),
  power_state: (_, state) => state === '0',
  ...{ ip: never, ip6: never, host: never, node: never, launched_at: never, terminated_at: never },
};

const inUtc = (time: string): number => Date.parse(/[T ][\d:.]+$/.test(time) ? `${time}Z` : time);

export const passes = (filters: Record<string, Filter>, server: QueuedServer, query: URLSearchParams): boolean =>
  [...query].every(([name, value]) => own(filters, name)?.(server, value) ?? true);

/** The pattern is a member's, and could otherwise hold up the whole runner. */
function named(servers: QueuedServer[], pattern: string): QueuedServer[] {
  const code = 'const wanted = new RegExp(pattern, "i"); servers.filter(({ name }) => wanted.test(name))';
  try {
    return runInNewContext(code, { servers, pattern }, { timeout: MATCH_WITHIN_MS + servers.length });
  } catch {
    throw new Fault(400, 'The name filter is not a regular expression, or takes too long.');
  }
}

export function filterUnbooted(servers: readonly QueuedServer[], query: URLSearchParams): QueuedServer[] {
  const statuses = query.getAll('status').map((status) => status.toUpperCase());
  const kept = servers.filter(
    (server) =>
      passes(UNBOOTED, server, query) && (statuses.length === 0 || statuses.includes(statesOf(server).status)),
  );
  const pattern = query.get('name');
  return pattern && kept.length > 0 ? named(kept, pattern) : kept;
}
