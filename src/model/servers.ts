import { z } from 'zod';
import * as field from './fields.ts';
import { LIMITS } from './limits.ts';
import type { KeystoneProject } from './openstack.ts';
import type { Reason } from './problems.ts';
import type { Quantity } from './quantity.ts';
import { valuesRequest } from './secrets.ts';

// What a runner's compute endpoint and the control plane say to each other about servers that go through the queue.

/** The id that a client is given, which is also its slice's name. It is a UUID of version 7, and Nova's are of version 4. */
export const QUEUED_ID = /[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}/;
export const queuedId = z.string().regex(new RegExp(`^${QUEUED_ID.source}$`));

const text = z.string().max(LIMITS.textLength);
const size = z.int().min(0);

/** Sizes are in Nova's units: MiB for `ram` and `swap`, GiB for the disks. */
const flavor = z.object({
  id: text,
  name: text,
  vcpus: size,
  ram: size,
  disk: size,
  ephemeral: size,
  swap: size,
  extraSpecs: z.record(text, text),
});
export type Flavor = z.infer<typeof flavor>;

/** What Nova shows of a server to all of its project. */
const serverFacts = z.object({
  name: text,
  tenantId: text,
  userId: text,
  /** The names of the roles with which it was asked for. */
  roles: z.array(text),
  reservationId: text,
  flavor,
  image: text.optional(),
  keyName: text.optional(),
  description: text.optional(),
  availabilityZone: text.optional(),
  metadata: z.record(text, text),
  tags: z.array(text),
});
export type ServerFacts = z.infer<typeof serverFacts>;

export const serverRequest = z
  .strictObject({
    userName: text,
    facts: serverFacts,
    resources: field.resources,
    duration: field.durationOr('unlimited').optional(),
    /** All that the boot needs. It is sealed, since it has the password and the user data. */
    request: z.string(),
  })
  .refine((all) => Buffer.byteLength(JSON.stringify(all)) <= 2 * LIMITS.serverRequestBytes, 'is too large');
export type ServerRequest = z.infer<typeof serverRequest>;

/** A project whose creates go through the queue. */
export interface ServerQueue {
  project: string;
  keystone: KeystoneProject;
}

export interface QueuedServer extends ServerFacts {
  id: string;
  project: string;
  createdAt: string;
  /** An `ending` server is as good as deleted, though Nova may still have it. */
  state: 'waiting' | 'booted' | 'failed' | 'ending';
  /** Only while it is `booted`. */
  novaId?: string;
  reason: Reason;
}

/** A runner asks for the request that an instance's ticket names. */
export const bootRequest = valuesRequest.omit({ names: true });
export type BootRequest = z.infer<typeof bootRequest>;

export interface BootAnswer {
  request: string;
  flavor: Flavor;
  resources: Record<string, Quantity>;
}

export const STRAYS_NAMED = 5;

/** The servers of queueing projects that Fairslice did not start: how many, and the first few. */
export const strayReport = z.strictObject({
  count: size,
  servers: z.array(z.strictObject({ project: field.name, id: text })).max(STRAYS_NAMED),
});
export type StrayReport = z.infer<typeof strayReport>;
