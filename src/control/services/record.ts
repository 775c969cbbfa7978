import type { Course } from '../../core/services/course.ts';
import type { Made } from '../../core/services/made.ts';
import type { CompositionSpec } from '../../model/kinds/composition.ts';
import type { DocumentItem } from '../documents/items.ts';
import type { Store } from '../ports.ts';
import { unpack } from '../storage/packed.ts';

/** What a service remembers. It is written together with its status. */
export interface ServiceRecord {
  made: Made[];
  /** Of an instance: the composition that it runs. */
  composition?: CompositionSpec;
  /** It has run what a member other than its owner wrote, and a rollback may return to that. */
  borrowed?: true;
  course?: Course;
  startedAt?: number;
  /** The last generation that has been Running. */
  ran?: number;
  /** The generation whose time ran out. */
  expired?: number;
}

export async function readRecord(store: Store, item: DocumentItem): Promise<ServiceRecord> {
  const record = item.made ? await unpack<ServiceRecord>(store, item.made) : { made: [] };
  const isAppliedAgain = record.expired !== undefined && record.expired < item.generation;
  return isAppliedAgain ? { made: record.made, composition: record.composition, borrowed: record.borrowed } : record;
}

/** The record for a new stack, in which generations begin again, and the components may arrive after their service. */
export const restoredRecord = (record: ServiceRecord, now: number): ServiceRecord => ({
  ...record,
  made: record.made.map((made) => ({ ...made, write: { over: 0, at: now, byRestore: true } })),
  ran: undefined,
  expired: record.expired && 1,
});
