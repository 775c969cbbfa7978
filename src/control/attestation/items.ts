import type { Evidence } from '../../model/attestation.ts';
import type { Change } from '../../model/ledger.ts';
import { groupBy } from '../../model/records.ts';
import type { ItemPage, Key, Services, Store } from '../ports.ts';
import { IS_NEW, inParallel, padded } from '../storage/items.ts';
import { type Packed, pack } from '../storage/packed.ts';

export interface Subject {
  pool: string;
  project: string;
  name: string;
  uid: string;
}

/** One placement of a slice. It outlives both the ledger's entry and the slice's document. */
export interface EvidenceItem extends Key, Subject {
  evidence: Packed;
  /** The signed record of the slice as of this placement or later, once someone has asked for it. */
  jws?: Packed;
}

export const evidenceIn = (project: string): string => `evidence#${project}`;

export const isEvidence = ({ pk }: Key): boolean => pk.startsWith(evidenceIn(''));

/** Queries only run forwards, and it is the latest placement that is looked for. */
const newestFirst = (number: number): string => padded(10 ** 15 - 1 - number);

export async function keepEvidence(
  services: Services,
  { pool, project, name, uid }: Subject,
  evidence: Evidence,
): Promise<void> {
  const sk = [uid, newestFirst(Date.parse(evidence.at)), newestFirst(evidence.serial)].join('#');
  const key = { pk: evidenceIn(project), sk };
  const packed = await pack(services, evidence, { table: 'documents', ...key });
  await services.store.update<EvidenceItem>('documents', key, { pool, project, name, uid, evidence: packed }, IS_NEW);
}

/** Keeps the evidence in a run of changes. A slice's goes in order, so that a reader never finds a gap in it. */
export async function projectEvidence(services: Services, pool: string, changes: readonly Change[]): Promise<void> {
  const grants = changes.flatMap((change) =>
    change.type === 'slice' ? (change.evidence ?? []).map((evidence) => ({ slice: change.slice, evidence })) : [],
  );
  await inParallel(groupBy(grants, ({ slice }) => slice.uid).values(), async (ofOne) => {
    for (const { slice, evidence } of ofOne) await keepEvidence(services, { ...slice, pool }, evidence);
  });
}

/** A slice's placements, from the latest back. */
export async function* placementsOf(
  store: Store,
  { project, uid }: Pick<Subject, 'project' | 'uid'>,
): AsyncGenerator<EvidenceItem> {
  let after: string | undefined = `${uid}#`;
  // Most slices have one, and what follows belongs to others.
  for (let limit = 1; after !== undefined; limit = Math.min(2 * limit, 100)) {
    const page: ItemPage<EvidenceItem> = await store.query('documents', evidenceIn(project), { after, limit });
    for (const each of page.items) {
      if (each.uid !== uid) return;
      yield each;
    }
    after = page.next;
  }
}
