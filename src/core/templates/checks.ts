import type { Document } from '../../model/documents.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Problem } from '../../model/problems.ts';
import { cached, ensure, groupBy, sum } from '../../model/records.ts';
import { breachesOf, overlapsOf, whyNotVip } from './rights.ts';
import { isFault } from './values.ts';
import { expandFront } from './vips.ts';

type Either = Document<'Template' | 'Variables'>;

function checkSliceNames({ metadata: { project }, spec }: Document<'Template'>): Problem[] {
  const named = [
    { path: ['slice'], name: spec.slice },
    ...Object.entries(spec.backends ?? {}).map(([key, { slice }]) => ({
      path: ['backends', key, 'slice'],
      name: slice,
    })),
  ];
  return named.flatMap(({ path, name }) => {
    const home = name?.includes('/') ? name.split('/')[0] : project;
    if (name === undefined || (home !== undefined && home === (project ?? home))) return [];
    return [{ path, message: project ? `must be a slice of ${project}` : `needs its project: write PROJECT/${name}` }];
  });
}

/** A VIP that comes from a variable is checked on each host instead. */
function checkRights({ spec }: Document<'Template'>, { spec: { templates = {} } }: Document<'Project'>): Problem[] {
  const { loadBalancer } = spec;
  const vips = Object.keys(loadBalancer?.vips ?? {}).flatMap((key) => {
    const front = loadBalancer && expandFront(key, loadBalancer, () => '');
    const refusal = front && !isFault(front) && whyNotVip(templates, front);
    return refusal ? [{ path: ['loadBalancer', 'vips', key], message: refusal.message }] : [];
  });
  return [...breachesOf(spec, templates), ...vips];
}

/** What can be said of Templates, Variables and projects' rights before any host is looked at. Paths are within `spec`. */
export class TemplateChecks {
  readonly #ofProject: Map<string | undefined, Either[]>;
  readonly #ofZone: Map<string, Document<'Variables'>[]>;
  readonly #bytesOf = cached((documents: Either[]) => sum(documents.map(({ spec }) => JSON.stringify(spec).length)));
  readonly #definersIn = cached((documents: Document<'Variables'>[]) => {
    const definers = new Map<string, Document<'Variables'>[]>();
    for (const document of documents)
      for (const name of Object.keys(document.spec.variables)) ensure(definers, name, () => []).push(document);
    return definers;
  });

  constructor(
    all: readonly Document[],
    private readonly projects: ReadonlyMap<string, Document<'Project'>>,
    private readonly poolOf: (document: Document) => string | undefined,
  ) {
    const documents = all.filter((each) => each.kind === 'Template' || each.kind === 'Variables');
    this.#ofProject = groupBy(documents, ({ metadata }) => metadata.project);
    this.#ofZone = groupBy(
      documents.filter((each) => each.kind === 'Variables'),
      (each) => this.#placeOf(each),
    );
  }

  problemsOf(document: Either | Document<'Project'>): Problem[] {
    if (document.kind === 'Project') return this.#checkOverlaps(document);
    const project = this.projects.get(document.metadata.project ?? '');
    const ofKind =
      document.kind === 'Variables'
        ? this.#checkVariables(document)
        : [...checkSliceNames(document), ...(project ? checkRights(document, project) : [])];
    return [...ofKind, ...this.#checkProject(document)];
  }

  #placeOf(document: Document<'Variables'>): string {
    return `${this.poolOf(document)} ${document.metadata.project} ${document.spec.zone ?? ''}`;
  }

  #checkVariables(document: Document<'Variables'>): Problem[] {
    if (document.metadata.project !== undefined && document.spec.sharedWith)
      return [{ path: ['sharedWith'], message: "is for an operator's variables; a project's are its own" }];
    const inZone = this.#ofZone.get(this.#placeOf(document)) ?? [];
    if (inZone.length < 2) return [];
    return Object.keys(document.spec.variables).flatMap((name) => {
      const rival = this.#definersIn(inZone)
        .get(name)
        ?.find((other) => other !== document);
      const message = `is also defined for this zone by Variables ${rival?.metadata.name}`;
      return rival ? [{ path: ['variables', name], message }] : [];
    });
  }

  #checkProject(document: Either): Problem[] {
    const { project } = document.metadata;
    if (project === undefined) return [];
    const [documents, pool] = [this.#ofProject.get(project) ?? [], this.poolOf(document)];
    if (pool !== undefined && pool !== (document.spec.pool ?? pool))
      return [{ path: ['pool'], message: `project ${project} is in pool ${pool}` }];
    const { templatesPerProject: most, projectTemplateBytes: bytes } = LIMITS;
    if (documents.length <= most && this.#bytesOf(documents) <= bytes) return [];
    const limit = documents.length > most ? `${most.toLocaleString('en-US')} documents` : `${bytes / 2 ** 20} MiB`;
    return [{ path: [], message: `the Templates and Variables of ${project} would pass ${limit}, the limit` }];
  }

  #checkOverlaps(project: Document<'Project'>): Problem[] {
    const { templates } = project.spec;
    if (!templates) return [];
    return [...this.projects.values()].flatMap((other) =>
      other !== project && other.spec.templates && this.poolOf(other) === this.poolOf(project)
        ? overlapsOf(templates, other.spec.templates).map((path) => ({
            path: ['templates', ...path],
            message: `overlaps with what project ${other.metadata.name} has`,
          }))
        : [],
    );
  }
}
