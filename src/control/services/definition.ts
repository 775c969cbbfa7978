import { unknownProperties } from '../../core/services/expand.ts';
import type { Stored } from '../../model/api.ts';
import type { AnyKind } from '../../model/documents.ts';
import { compositionName, type DefinedKind } from '../../model/kinds/composition.ts';
import type { ServiceSpec } from '../../model/kinds/service.ts';
import { canonical } from '../../model/records.ts';
import { qualify } from '../../model/resources.ts';
import { type DocumentItem, documentKey, inForce, partitionFor, toDocument } from '../documents/items.ts';
import { projectNames } from '../documents/kinds.ts';
import type { Store } from '../ports.ts';
import { inParallel, queryAll } from '../storage/items.ts';
import type { ServiceRecord } from './record.ts';

/** What a document is run as. */
export interface Definition {
  spec: ServiceSpec;
  overrides?: Record<string, unknown>;
  composition?: ServiceRecord['composition'];
  warnings: string[];
}

type Composition = NonNullable<ServiceRecord['composition']>;

const defines = ({ spec }: Composition, { apiVersion, kind }: DefinedKind): boolean =>
  spec.defines.apiVersion === apiVersion && spec.defines.kind === kind;

/** The stack's comes first, so that no member can put another in the place of the operator's. */
async function compositionFor(
  store: Store,
  instance: DefinedKind,
  project: string | undefined,
): Promise<{ composition: Composition; owner?: string } | undefined> {
  const name = compositionName(instance);
  const keys = [undefined, project].map((each) => documentKey({ kind: 'Composition', name, project: each }));
  for (const item of await store.getMany<DocumentItem>('documents', keys)) {
    const version = inForce(item);
    if (!item || !version) continue;
    const composition = { spec: (await toDocument<'Composition'>(store, item, version)).spec, project: item.project };
    if (defines(composition, instance)) return { composition, owner: item.owner };
  }
  return undefined;
}

/** Nothing, for a resource that is left to an outside controller. */
export async function definitionOf(
  store: Store,
  document: Stored<AnyKind>,
  record: ServiceRecord,
): Promise<Definition | undefined> {
  if (document.kind === 'NetworkService') return { spec: document.spec as ServiceSpec, warnings: [] };
  const { project, owner } = document.metadata;
  const latest = await compositionFor(store, document, project);
  const kept = record.composition && defines(record.composition, document) ? record.composition : undefined;
  // An instance runs with its owner's rights, so another member's later edits do not reach it.
  const isTrusted = (latest?.owner ?? owner) === owner;
  const composition = (isTrusted ? (latest?.composition ?? kept) : (kept ?? latest?.composition)) ?? record.composition;
  if (!composition) return undefined;

  const overrides = document.spec as Definition['overrides'];
  const name = compositionName(composition.spec.defines);
  const warnings = unknownProperties(composition.spec, overrides).map((each) => `${name} has no property ${each}`);
  if (!latest) warnings.push(`no composition defines ${document.apiVersion} now, so it runs ${name} as that was`);
  else if (canonical(latest.composition) !== canonical(composition))
    warnings.push(`${latest.owner} has changed ${name} since; delete this and apply it again to follow`);
  return { spec: composition.spec, overrides, composition, warnings };
}

/** The documents of the kind that a composition defines, in any version. */
export async function instancesOf(store: Store, composition: DocumentItem): Promise<DocumentItem[]> {
  const { spec } = await toDocument<'Composition'>(store, composition, composition.proposed);
  const projects = composition.project === undefined ? await projectNames(store) : [composition.project];
  const items = await inParallel(projects, (project) =>
    queryAll<DocumentItem>(store, 'documents', partitionFor(qualify(spec.defines), project)),
  );
  return items.flat().filter(inForce);
}
