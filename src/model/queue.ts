import { z } from 'zod';
import * as field from './fields.ts';
import type { Gate } from './ledger.ts';
import { LIMITS } from './limits.ts';
import type { Reason } from './problems.ts';
import type { Quantity } from './quantity.ts';

// The bodies of the API's routes on queues.

export type QueueAction = 'pause' | 'resume' | 'drain';

export const DEFAULT_QUEUE_ROWS = 50;

/** Without a project, the whole pool. The pool may be left out where the project or the stack has only one. */
const scope = { pool: field.name.optional(), project: field.name.optional() };

export const operatorsReason = field.textUpTo(LIMITS.reasonLength);

export const queueQuery = z.object({
  ...scope,
  // An operator's slices have an owner that is no member's name.
  user: field.text.transform((user) => user.normalize()).optional(),
  limit: field.numeric(z.number().int().min(0).max(LIMITS.queueRows)).optional(),
});
export type QueueQuery = z.infer<typeof queueQuery>;

export const queueChange = z.strictObject({
  ...scope,
  reason: operatorsReason.optional(),
  /** For a drain. */
  reject: z.boolean().optional(),
});
export type QueueChange = z.infer<typeof queueChange>;

export type GateInfo = Omit<Gate, 'since'> & { since: string };

export interface QueueState {
  pool: string;
  /** Paused, if any gate over the queue is; otherwise draining, if any is. */
  state: 'open' | Gate['state'];
  /** Those over the queue that was asked about, and those of the projects within it. */
  gates: GateInfo[];
}

export interface QueueRow {
  /** Among all that wait in the pool, from 1. */
  position: number;
  slice: string;
  project: string;
  user: string;
  /** The instances that it lacks, and what they take together, written as in a document. */
  instances: number;
  resources: Record<string, Quantity>;
  durationMs: number;
  submittedAt: string;
  waitedMs: number;
  reason: Reason;
}

export interface QueueListing extends QueueState {
  /** How many wait in the pool, and how many of those the query matches. */
  queued: number;
  matching: number;
  items: QueueRow[];
}
