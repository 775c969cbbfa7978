import { type Document, ofKind } from '../../model/documents.ts';
import { type Backend, sourceId, type Template, type VariableSet } from '../../model/templates.ts';
import { slicesOf } from './built-ins.ts';
import { Catalog } from './catalog.ts';

export const templateOf = ({ metadata, spec }: Document<'Template'>): Template => ({
  id: sourceId(metadata),
  project: metadata.project,
  spec,
});

export const variablesOf = ({ metadata, spec: { pool: _, ...spec } }: Document<'Variables'>): VariableSet => ({
  id: sourceId(metadata),
  project: metadata.project,
  ...spec,
});

/** From files alone, where nothing runs: every slice is taken to be on `host`, with no instance ready. */
export function catalogOfFiles(documents: readonly Document[], host: string): Catalog {
  const templates = ofKind(documents, 'Template').map(templateOf);
  const unready: Backend[] = [{ group: '', host, ready: false, active: false }];
  return new Catalog({
    templates,
    variables: ofKind(documents, 'Variables').map(variablesOf),
    rights: new Map(ofKind(documents, 'Project').map(({ metadata, spec }) => [metadata.name, spec.templates ?? {}])),
    slices: new Map(templates.flatMap(slicesOf).map((id) => [id, unready])),
  });
}
