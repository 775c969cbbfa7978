import { z } from 'zod';
import { operatorsReason } from './queue.ts';

// The bodies of the API's routes on scheduled tasks.

export const suspendRequest = z.strictObject({ reason: operatorsReason.optional() });

export interface TaskRun<Instant = string> {
  at: Instant;
  tookMs: number;
  error?: string;
}

export interface Suspension<Instant = string> {
  by: string;
  reason?: string;
  since: Instant;
}

export interface TaskInfo {
  name: string;
  does: string;
  periodMs: number;
  /** What goes undone without it. */
  whileSuspended?: string;
  suspended?: Suspension;
  lastRun?: TaskRun;
  /** The last run that failed, which may be long ago. */
  lastFailure?: TaskRun;
}
