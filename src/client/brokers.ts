import { isUnsettled, type SliceStatus } from '../model/api.ts';
import type { Document } from '../model/documents.ts';
import type { GroupSpec, SliceSpec } from '../model/kinds/slice.ts';
import { isOver } from '../model/ledger.ts';
import type { Offers, OffersQuery } from '../model/offers.ts';
import type { Reason } from '../model/problems.ts';
import { SECOND } from '../model/quantity.ts';
import { groupBy } from '../model/records.ts';
import type { Client } from './client.ts';
import { type Connection, Unreachable } from './connection.ts';

export interface TicketRequest
  extends Pick<SliceSpec, 'duration' | 'startAt' | 'class'>,
    Pick<GroupSpec, 'resources' | 'image' | 'parameters' | 'restart'> {
  /** Of the slice that will hold them. */
  name: string;
  project?: string;
  /** The address of a host, for each instance. */
  hosts: readonly string[];
  /** How long to wait in the queue. */
  waitMs?: number;
}

/** A slice that is `waiting` keeps its place: ask again, or delete it. */
export type Grant =
  | { outcome: 'granted'; tickets: string[]; startsAt?: string; endsAt?: string; reason?: undefined }
  | { outcome: 'waiting' | 'refused'; tickets?: undefined; reason: Reason };

const DEFAULT_WAIT_MS = 10 * SECOND;

/** Every page, up to `limit` offers. */
export async function listOffers(connection: Connection, query: OffersQuery): Promise<Offers> {
  const pageOf = (body: OffersQuery): Promise<Offers> => connection.call({ method: 'POST', path: '/v1/offers', body });
  const all = await pageOf(query);
  while (all.next !== undefined && all.items.length < (query.limit ?? Number.POSITIVE_INFINITY)) {
    const limit = query.limit && query.limit - all.items.length;
    const { items, next } = await pageOf({ ...query, limit, after: Number(all.next) });
    all.items.push(...items);
    all.next = next;
  }
  return all;
}

/** A group has one instance on each of its hosts, so a host that is named again is in a further group. */
function pinnedSlice({ name, project, hosts, ...terms }: TicketRequest): Document<'Slice'> {
  const { duration, startAt, resources, image, parameters, restart } = terms;
  const namings = [...groupBy(hosts, (host) => host).values()].flatMap((same) => [...same.entries()]);
  const groups = [...groupBy(namings, ([nth]) => nth)].map(([nth, named]): [string, GroupSpec] => {
    const placement = { within: named.map(([, host]) => host), spread: 'host' };
    const group = { count: named.length, resources, image, parameters, restart, placement };
    return [nth === 0 ? 'main' : `main-${nth + 1}`, group];
  });
  return {
    apiVersion: 'fairslice/v1',
    kind: 'Slice',
    metadata: { name, project },
    // Another attempt could only be on the same hosts, so the first refusal goes back to the broker.
    spec: {
      duration,
      startAt,
      class: terms.class,
      launch: 'manual',
      maxAttempts: 1,
      groups: Object.fromEntries(groups),
    },
  };
}

function grantOf({ phase, reason, tickets, startsAt, endsAt }: SliceStatus): Grant {
  if (isOver(phase) || phase === 'Ending') return { outcome: 'refused', reason };
  return tickets ? { outcome: 'granted', tickets, startsAt, endsAt } : { outcome: 'waiting', reason };
}

export async function requestTickets(client: Client, request: TicketRequest): Promise<Grant> {
  const { name, project, waitMs = DEFAULT_WAIT_MS } = request;
  const [result] = await client.apply([pinnedSlice(request)]);
  if (!result || isUnsettled(result)) throw new Unreachable('the server has not yet decided the request');
  if (result.outcome === 'rejected' && result.reason) return { outcome: 'refused', reason: result.reason };
  const grant = grantOf((await client.wait(name, 'Ticketed', waitMs, { project })).slice.status);
  if (grant.outcome !== 'waiting') return grant;
  return { outcome: 'waiting', reason: (await client.explain(name, { project })).reason };
}
