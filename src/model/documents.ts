import { z } from 'zod';
import * as field from './fields.ts';
import { imageSpec } from './kinds/image.ts';
import { policySpec } from './kinds/policy.ts';
import { projectSpec } from './kinds/project.ts';
import { sliceSpec } from './kinds/slice.ts';
import { templateSpec, variablesSpec } from './kinds/template.ts';
import { topologySpec } from './kinds/topology.ts';
import { checkSize, type DocumentProblem, listChoices, MOST_PROBLEMS, type Parsed, parseWith } from './problems.ts';
import { isMap, mapValues } from './records.ts';

export const API_VERSION = 'fairslice/v1';

interface KindEntry {
  spec: z.ZodType;
  plural: string;
  /** Whether its name is unique to a project, or to the whole stack. */
  scope: 'stack' | 'project';
  /** Who besides operators may read it: every member, the members of that project, or nobody. */
  readers: 'everyone' | 'project' | 'operators';
  /** The function that accepts or refuses a change. With none, a change holds once it is stored. */
  decidedBy?: 'placement';
  /** The function that acts on a change once it holds. */
  followedBy?: 'templates';
}

/** The registry of kinds, in the order in which they depend on each other. */
export const KINDS = {
  Topology: {
    spec: topologySpec,
    plural: 'topologies',
    scope: 'stack',
    readers: 'everyone',
    decidedBy: 'placement',
    followedBy: 'templates',
  },
  Policy: { spec: policySpec, plural: 'policies', scope: 'stack', readers: 'everyone', decidedBy: 'placement' },
  Project: { spec: projectSpec, plural: 'projects', scope: 'stack', readers: 'project', decidedBy: 'placement' },
  Image: { spec: imageSpec, plural: 'images', scope: 'stack', readers: 'everyone' },
  Variables: {
    spec: variablesSpec,
    plural: 'variables',
    scope: 'stack',
    readers: 'operators',
    followedBy: 'templates',
  },
  Template: { spec: templateSpec, plural: 'templates', scope: 'stack', readers: 'operators', followedBy: 'templates' },
  Slice: { spec: sliceSpec, plural: 'slices', scope: 'project', readers: 'project', decidedBy: 'placement' },
} as const satisfies Record<string, KindEntry>;

export type Kind = keyof typeof KINDS;
export const KIND_NAMES = Object.keys(KINDS) as Kind[];
export const kindEntry = (kind: Kind): KindEntry => KINDS[kind];
export type SpecOf<K extends Kind> = z.infer<(typeof KINDS)[K]['spec']>;

export interface Metadata {
  name: string;
  project?: string;
  owner?: string;
  labels?: Record<string, string>;
}

export type Document<K extends Kind = Kind> = {
  [Each in K]: { apiVersion: typeof API_VERSION; kind: Each; metadata: Metadata; spec: SpecOf<Each> };
}[K];

/** Operators own slices under a prefix that no member's name can have. */
export const OPERATOR_PREFIX = 'operator:';
export const ownerName = z.union([z.templateLiteral([OPERATOR_PREFIX, z.string().max(255)]), field.userName]);

// What the server adds is accepted and dropped, so that the output of `get` can be applied again.
const added = z.unknown().optional();

function documentSchema(kind: Kind): z.ZodType {
  const { spec, scope } = kindEntry(kind);
  const metadata = z
    .strictObject({
      name: field.name,
      labels: field.labels.optional(),
      ...(scope === 'project' && { project: field.name.optional(), owner: ownerName.optional() }),
      uid: added,
      generation: added,
      createdAt: added,
    })
    .transform(({ uid: _uid, generation: _generation, createdAt: _createdAt, ...kept }) => kept);
  return z
    .strictObject({
      apiVersion: z.literal(API_VERSION),
      kind: z.literal(kind),
      metadata,
      spec: z.preprocess((value) => value ?? {}, spec),
      status: added,
    })
    .transform(({ status: _status, ...kept }) => kept);
}

const SCHEMAS = mapValues(KINDS, (_entry, kind) => documentSchema(kind as Kind));

/** Finds a kind by its name or plural, in any letter case. */
export const findKind = (word: string): Kind | undefined =>
  KIND_NAMES.find((kind) => [kind.toLowerCase(), KINDS[kind].plural].includes(word.toLowerCase()));

export function parseDocument(raw: unknown): Parsed<Document> {
  if (!isMap(raw)) {
    return { problems: [{ path: [], message: 'a document is a map with apiVersion, kind, metadata and spec' }] };
  }
  const kind = KIND_NAMES.find((name) => name === raw.kind);
  if (kind) return parseWith(SCHEMAS[kind] as z.ZodType<Document>, raw);
  const cause = typeof raw.kind === 'string' ? `unknown kind "${raw.kind.slice(0, 80)}"` : 'is required';
  return { problems: [{ path: ['kind'], message: `${cause} (${listChoices(KIND_NAMES)})` }] };
}

/** `Slice physics/pbx`: unique among all documents. */
export const titleOf = ({ kind, metadata }: { kind: Kind; metadata: Pick<Metadata, 'name' | 'project'> }): string =>
  `${kind} ${metadata.project ? `${metadata.project}/` : ''}${metadata.name}`;

export function findRepeats(documents: readonly (Document | undefined)[]): DocumentProblem[] {
  const seen = new Set<string>();
  return documents.flatMap((document, index) => {
    if (!document) return [];
    const title = titleOf(document);
    if (seen.has(title)) return [{ document: index, path: ['metadata', 'name'], message: `${title} is defined twice` }];
    seen.add(title);
    return [];
  });
}

/** Validates documents that arrive together. With no problems, `documents` matches `raws` by position. */
export function parseDocuments(raws: readonly unknown[]): { documents: Document[]; problems: DocumentProblem[] } {
  const tooLarge = checkSize(raws);
  if (tooLarge) return { documents: [], problems: [tooLarge] };
  const documents: (Document | undefined)[] = [];
  const problems: DocumentProblem[] = [];
  for (const [index, raw] of raws.entries()) {
    if (problems.length >= MOST_PROBLEMS) break;
    const parsed = parseDocument(raw);
    documents.push(parsed.value);
    problems.push(...(parsed.problems ?? []).map((problem) => ({ document: index, ...problem })));
  }
  problems.push(...findRepeats(documents).slice(0, MOST_PROBLEMS));
  return { documents: documents.filter((document) => document !== undefined), problems };
}

export const ofKind = <K extends Kind>(documents: readonly Document[], kind: K): Document<K>[] =>
  documents.filter((document) => document.kind === kind) as Document<K>[];

export const dependencyOrder = (a: { kind: Kind }, b: { kind: Kind }): number =>
  KIND_NAMES.indexOf(a.kind) - KIND_NAMES.indexOf(b.kind);
