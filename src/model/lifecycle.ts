import type { UpgradePhase } from './kinds/upgrade.ts';
import type { Reason } from './problems.ts';

// What a running network service says of itself. docs/lifecycle.md explains each phase.

export const SERVICE_PHASES = ['Starting', 'Running', 'Degraded', 'Ending', 'Ended'] as const;
export type ServicePhase = (typeof SERVICE_PHASES)[number];

export interface ComponentStatus {
  phase: 'Waiting' | 'Starting' | 'Ready' | 'Done' | 'Failed' | 'Ending';
  /** The document that was made for it. */
  kind?: string;
  name?: string;
  /** The references that have no value. A component that was made already keeps the values that it had. */
  waitingFor?: string[];
  reason?: Reason;
  /** When a failed one is tried again. */
  retryAt?: string;
}

export interface Lifecycle {
  phase: ServicePhase;
  reason: Reason;
  /** The generation of the spec that this describes. */
  generation: number;
  startedAt?: string;
  endsAt?: string;
  /** Of a service that scales itself. */
  scale?: { replicas: number; load?: number };
  /** While a change is rolled out, with the components whose turn has not come, or after it has failed. */
  upgrade?: { phase: UpgradePhase; waiting?: string[]; cause?: string };
  /** Dependencies first. */
  components: Record<string, ComponentStatus>;
  warnings?: string[];
}

/** The fields of its `statusTemplate`, and these. `phase` is the lifecycle's, unless the template has one. */
export interface ServiceStatus {
  [field: string]: unknown;
  lifecycle?: Lifecycle;
}

/** Keeps a deleted service until all that it made is gone. */
export const SERVICE_FINALIZER = 'fairslice/services';
