import { z } from 'zod';
import { evidence, sliceUid } from './attestation.ts';
import * as field from './fields.ts';
import { joinedHost } from './joining.ts';
import { consent } from './leases.ts';
import { PHASES } from './ledger.ts';
import { finalizers, maker, resourceKind } from './resources.ts';
import { tally } from './usage.ts';

// A backup is gzipped JSON, a line each: a header, records in the order in which they depend on each other, and a trailer.

export const BACKUP_VERSION = 1;

export const backupHeader = z.object({
  format: z.literal('fairslice-backup'),
  version: z.number(),
  id: z.string().max(64),
  madeAt: z.string(),
});

/** Without it, the file was cut short. */
export const backupTrailer = z.object({ records: z.number() });

const usage = z.object({
  project: field.name,
  user: z.string().max(300),
  at: z.number(),
  decayed: z.number().min(0),
  total: z.number().min(0),
  imported: z
    .object({ sources: z.array(z.string().max(16)), at: z.number(), decayed: z.number(), total: z.number() })
    .optional(),
});

const principal = z.discriminatedUnion('role', [
  z.object({ role: z.literal('operator'), user: z.string() }),
  z.object({ role: z.enum(['manager', 'member']), user: z.string(), project: z.string() }),
  z.object({
    role: z.literal('runner'),
    pool: z.string(),
    zone: z.string(),
    joins: z.literal(true).optional(),
    joined: z.literal(true).optional(),
  }),
  z.object({ role: z.literal('controller'), kinds: z.array(resourceKind), within: z.string().optional() }),
]);

const finished = z.looseObject({ phase: z.enum(PHASES), attempt: z.number() });

export const backupRecord = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('document'),
    document: z.unknown(),
    pool: field.name.optional(),
    uid: sliceUid,
    createdAt: z.number(),
    /** The status of a slice that is over. One without it goes back to the queue. */
    finished: finished.optional(),
    offeredTo: field.userName.optional(),
    consents: z.record(field.name, consent).optional(),
    madeBy: maker.optional(),
    /** Of a service: its record of what it made. */
    made: z.looseObject({ made: z.array(z.looseObject({})) }).optional(),
    finalizers: finalizers.optional(),
    /** It is deleted, and waits for its finalizers. */
    deleting: z.literal(true).optional(),
    /** Of a resource, whose controller may be alone in knowing it. */
    status: z.record(z.string(), z.unknown()).optional(),
  }),
  z.object({
    type: z.literal('evidence'),
    pool: field.name,
    project: field.name,
    name: field.name,
    uid: sliceUid,
    evidence,
  }),
  /** In place of a stored item that is damaged. */
  z.object({ type: z.literal('unreadable'), item: z.string() }),
  z.object({ type: z.literal('usage'), pool: field.name, accounts: z.array(usage) }),
  z.object({ type: z.literal('tally'), pool: field.name, tally }),
  joinedHost.extend({ type: z.literal('joined'), pool: field.name }),
  z.object({
    type: z.literal('cordon'),
    pool: field.name,
    address: field.address,
    drain: z.literal(true).optional(),
    by: field.text,
    reason: field.text.optional(),
    since: z.number().min(0).max(8e15),
  }),
  z.object({
    type: z.literal('gate'),
    pool: field.name,
    project: field.name.optional(),
    state: z.enum(['paused', 'draining']),
    by: field.text,
    reason: field.text.optional(),
    since: z.number().min(0).max(8e15),
  }),
  z.object({
    type: z.literal('token'),
    id: z.string().max(64),
    hash: z.string().length(43),
    principal,
    projectUid: z.string().max(64).optional(),
    expiresAt: z.number(),
    revoked: z.literal(true).optional(),
  }),
  z.object({
    type: z.literal('entry'),
    pool: field.name,
    incarnation: z.string().max(64),
    seq: z.number().int().min(1),
    hash: z.string().max(64),
    /** The text that `hash` is of. A compacted entry has none. */
    json: z.string().optional(),
  }),
]);

export type BackupHeader = z.infer<typeof backupHeader>;
export type BackupRecord = z.infer<typeof backupRecord>;
export type RecordOf<Type extends BackupRecord['type']> = Extract<BackupRecord, { type: Type }>;
export type PastUsage = z.infer<typeof usage>;
