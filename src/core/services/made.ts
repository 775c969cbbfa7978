import type { SliceStatus } from '../../model/api.ts';
import type { AnyKind } from '../../model/documents.ts';
import type { ServiceStatus } from '../../model/lifecycle.ts';
import { FUNCTIONS } from '../../model/manifest.ts';
import type { Reason } from '../../model/problems.ts';
import { MINUTE, SECOND } from '../../model/quantity.ts';

export interface Target {
  kind: AnyKind;
  name: string;
  project?: string;
}

export const idOf = ({ kind, name, project = '' }: Target): string => `${kind} ${project}/${name}`;

/** A document that a service has made, or is about to. It is recorded first, and tear-down works from this alone. */
export interface Made {
  component: string;
  target: Target;
  /** The components that must outlast it. */
  needs: string[];
  tried: Try;
  /** The last write that was set off, on condition of that generation of the stored item. */
  write?: { over: number; at: number; byRestore?: true };
}

export interface Try {
  /** The digest of the document, as its template gave it. */
  document: string;
  /** The digest that it has once stored. Absent where it was refused. */
  stored?: string;
  refusal?: Reason;
  at: number;
  /** How often in a row this document was tried. */
  times: number;
}

/** What the store has under a target's name. A document that another made counts as absent. */
export interface Found {
  generation: number;
  state: 'absent' | 'pending' | 'live' | 'leaving' | 'over';
  digest?: string;
  /** Of the last change. */
  refusal?: Reason;
  spec?: Record<string, unknown>;
  status?: Record<string, unknown>;
  /** The status again, where it is that of a slice or of a service. */
  slice?: SliceStatus;
  service?: ServiceStatus;
  /** It is a resource, and nothing has written its status. */
  unattended?: boolean;
}

export const exists = ({ state }: Found): boolean => state !== 'absent' && state !== 'over';

/** By then the function that set off a write is dead, and so is its request. */
const WRITE_LANDS_WITHIN_MS = FUNCTIONS.services.timeoutSeconds * SECOND + MINUTE;

export const hasLanded = ({ write }: Made, found: Found): boolean => !write || found.generation > write.over;

/** Until when a write may still land. Forgetting its document before then could leave an orphan. */
export function inFlightUntil(made: Made, found: Found, now: number): number | undefined {
  const until = (made.write?.at ?? 0) + WRITE_LANDS_WITHIN_MS;
  return !hasLanded(made, found) && now < until ? until : undefined;
}

const LONGEST_PAUSE_MS = 5 * MINUTE;
const FORGIVEN_AFTER_MS = 3 * LONGEST_PAUSE_MS;

/** The second try comes at once, the third after 2 s, and each after that twice as late. */
export const retryAt = ({ at, times }: Try): number =>
  times < 2 ? 0 : at + Math.min(2 ** (times - 1) * SECOND, LONGEST_PAUSE_MS);

export function nextTry(last: Try | undefined, document: string, now: number): Try {
  const isRepeat = last?.document === document && now < last.at + FORGIVEN_AFTER_MS;
  return { document, at: now, times: isRepeat ? last.times + 1 : 1 };
}
