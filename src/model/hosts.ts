import { z } from 'zod';
import * as field from './fields.ts';

// The bodies of the routes under /v1/hosts. docs/hosts.md says what they mean.

/** Each page is a turn of `placement`, so they are as large as usually fits one answer. */
export const HOSTS_PER_PAGE = 15_000;
export const MOST_LISTED_HOLDERS = 1000;

/** Which instances a drain moves. The others run on until they end. */
export const MOVES = ['restartable', 'all', 'none'] as const;
export type Move = (typeof MOVES)[number];

export const cordonRequest = z.strictObject({ reason: field.textUpTo(200).optional() });
export const drainRequest = cordonRequest.extend({ move: z.enum(MOVES).optional() });
export type CordonRequest = z.infer<typeof cordonRequest>;
export type DrainRequest = z.infer<typeof drainRequest>;

export const HOST_STATES = ['open', 'no-runner', 'cordoned', 'draining', 'drained'] as const;
export type HostState = (typeof HOST_STATES)[number];

export const hostsQuery = z.object({
  zone: field.address.optional(),
  state: z.enum(HOST_STATES).optional(),
  /** The number of the first host to list. */
  after: field.numeric(z.number().int().min(0)).optional(),
});
export type HostsQuery = z.infer<typeof hostsQuery>;

export interface CordonInfo {
  /** The host or zone that was named. */
  address: string;
  by: string;
  reason?: string;
  since: string;
}

/** What a runner last reported of the machine that it runs on, in the units of `HostInfo.resources`. */
export interface MachineInfo {
  maximum: Record<string, number>;
  /** What is offered and not leased. */
  free: Record<string, number>;
  /** What is in use, by anything. */
  load: Record<string, number>;
  measuredAt: string;
}

export interface HostInfo {
  address: string;
  state: HostState;
  runner?: string;
  /** Memory and disk in bytes, and anything else in its own units. */
  resources: Record<string, number>;
  used: Record<string, number>;
  /** The instances that hold room on it. */
  leases: number;
  /** When the last of them will have ended, unless it is renewed. */
  emptyBy?: string;
  /** How many of its leases never end by themselves. With any, it has no `emptyBy`. */
  openEnded?: number;
  cordon?: CordonInfo;
  /** When its machine joined, where it did. */
  joinedAt?: string;
}

/** An instance that holds room, and what will become of it. */
export interface Holder {
  project: string;
  slice: string;
  group: string;
  index: number;
  host: string;
  fate: 'stays' | 'moving' | 'ending' | 'lost';
  /** When its room is free at the latest, unless its lease is renewed. */
  until?: string;
  /** Of one that is moving: how that is going. */
  note?: string;
}

/** A host or a zone, as an operator who is emptying it sees it. */
export interface Occupancy {
  address: string;
  hosts: number;
  /** Those on it, above it and inside it. */
  cordons: CordonInfo[];
  leases: number;
  emptyBy?: string;
  /** How many of its leases never end by themselves. With any, it has no `emptyBy`. */
  openEnded?: number;
  /** Those that end last, where there are more than `MOST_LISTED_HOLDERS`. */
  holders: Holder[];
}
