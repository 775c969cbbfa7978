import type { Policy } from '../../model/kinds/policy.ts';
import type { ProjectSpec } from '../../model/kinds/project.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Quantity } from '../../model/quantity.ts';
import { plural } from '../../model/records.ts';

// What a simulation takes and gives. Times are whole milliseconds on the trace's clock.

/** Leaves room for every sum of times to be exact. */
export const LATEST_MS = 1e15;

export const TOO_MANY_JOBS = `has more than ${plural(LIMITS.traceJobs, 'job')}, the limit for a trace`;

export interface Job {
  id: string;
  project: string;
  user: string;
  submitAt: number;
  /** What was asked for. */
  durationMs: number;
  /** When it would end by itself. */
  runtimeMs: number;
  count: number;
  /** Of each instance. */
  resources: Readonly<Record<string, Quantity>>;
}

/** A row as a trace gives it, in which any number may be unknown. */
export type Entry = Omit<Job, 'submitAt' | 'durationMs' | 'runtimeMs' | 'count'> & Partial<Job>;

export interface Trace {
  entries: Entry[];
  /** The size of the machine that it was logged on, where it says. */
  cpus?: number;
  /** How the file was understood, for its owner to check. */
  notes: string[];
}

/** A job that started. */
export interface Run {
  job: Job;
  startAt: number;
  endAt: number;
  /** One address for each instance. */
  hosts: string[];
  /** The usage a second that the policy charged for it. */
  rate: number;
}

/** The jobs that were skipped for one reason. */
export interface Skipped {
  code: string;
  jobs: number;
  /** The first of them, and what it was told. */
  id: string;
  message: string;
}

/** The pool that was simulated. Cpus are in thousandths. */
export interface PoolFacts {
  hosts: number;
  cpu: number;
  /** What quotas leave. */
  dynamicCpu: number;
  projects: ReadonlyMap<string, ProjectSpec>;
  policy: Policy;
}

export interface Outcome {
  pool: PoolFacts;
  jobs: number;
  /** In the order in which they started. */
  runs: Run[];
  skipped: Skipped[];
  /** Those that were still waiting at the end. */
  queued: Job[];
}
