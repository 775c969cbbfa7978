import { doubtsAbout } from '../core/services/doubts.ts';
import { unknownProperties } from '../core/services/expand.ts';
import { compile } from '../core/services/graph.ts';
import { type AnyDocument, type Document, isOwn, ofKind } from '../model/documents.ts';
import type { DefinedKind } from '../model/kinds/composition.ts';
import { didYouMean } from '../model/spelling.ts';
import { note } from './output.ts';

export const defines = ({ spec }: Document<'Composition'>, { apiVersion, kind }: DefinedKind): boolean =>
  spec.defines.apiVersion === apiVersion && spec.defines.kind === kind;

/** Warns of what is valid in the files' services and instances, and is likely a slip. */
export function warnOfServices(documents: readonly AnyDocument[]): void {
  const compositions = ofKind(documents, 'Composition');
  const compositionOf = (kind: DefinedKind) => compositions.find((each) => defines(each, kind))?.spec;
  const warningsOf = (document: AnyDocument): string[] => {
    if (!isOwn(document)) {
      const spec = compositionOf(document);
      const known = Object.keys(spec?.properties ?? {});
      const unknown = spec ? unknownProperties(spec, document.spec) : [];
      return unknown.map((name) => `its composition has no property ${name}${didYouMean(name, known)}`);
    }
    const graph =
      (document.kind === 'NetworkService' || document.kind === 'Composition') && compile(document.spec).value;
    return graph ? doubtsAbout(graph, compositionOf) : [];
  };
  for (const document of documents) {
    for (const warning of warningsOf(document)) note(`warning: ${document.kind} ${document.metadata.name}: ${warning}`);
  }
}
