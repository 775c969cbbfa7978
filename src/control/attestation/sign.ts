import { verdictsOn } from '../../core/attestation/verdicts.ts';
import { ATTESTATION_TYPE, type Attestation, type Evidence } from '../../model/attestation.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Hint } from '../../model/manifest.ts';
import { SECOND } from '../../model/quantity.ts';
import type { Key, Services } from '../ports.ts';
import { keyOf } from '../storage/items.ts';
import { pack, unpackText } from '../storage/packed.ts';
import { type EvidenceItem, isEvidence, placementsOf } from './items.ts';

async function signRecord(services: Services, key: Key): Promise<void> {
  const { store, clock, keys } = services;
  const latest = await store.get<EvidenceItem>('documents', key);
  if (!latest || latest.jws) return;
  const { project, name, uid } = latest;
  const iat = Math.floor(clock.now() / SECOND);
  const placements: Attestation['placements'] = [];
  let characters = 0;
  for await (const item of placementsOf(store, latest)) {
    const json = await unpackText(store, item.evidence);
    characters += json.length;
    if (characters > LIMITS.attestationBytes && placements.length > 0) break;
    const evidence = JSON.parse(json) as Evidence;
    placements.unshift({ ...evidence, verdicts: verdictsOn(evidence) });
  }
  const record = { iat, project, slice: name, uid, complete: placements[0]?.serial === 0, placements };
  const jws = await pack(services, await keys.sign(record, ATTESTATION_TYPE), { table: 'documents', ...key });
  await store.update<EvidenceItem>('documents', key, { jws }, { uid, jws: undefined });
}

/**
 * Signs the records that were asked for. Signatures are paid for and few records are ever wanted, so none is made
 * unasked. A failure must not hold up tickets, and its caller will ask again.
 */
export async function signRecords(services: Services, { pool, inputs = [] }: Hint): Promise<void> {
  for (const input of inputs.filter(isEvidence)) {
    await signRecord(services, keyOf(input)).catch((error: unknown) =>
      services.log.warn('an attestation was not signed', { pool, error }),
    );
  }
}
