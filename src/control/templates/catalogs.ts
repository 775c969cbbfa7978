import { templateOf } from '../../core/templates/documents.ts';
import type { TemplateRights } from '../../model/network.ts';
import { sourceId, type Template } from '../../model/templates.ts';
import { type DocumentItem, documentKey, inForce, partitionFor, toDocument, type Version } from '../documents/items.ts';
import type { Store } from '../ports.ts';
import { inParallel, queryAll } from '../storage/items.ts';
import { catalogVersion, changesBetween } from './changes.ts';

export interface StoredVariables {
  item: DocumentItem;
  version: Version;
}

/** A pool's catalog, no older than `version`. Values, which are nearly all of its size, stay in the store until they are read. */
export interface StoredCatalog {
  version: number;
  templates: Map<string, Template>;
  variables: Map<string, StoredVariables>;
  rights: Map<string, TemplateRights>;
}

async function takeIn(store: Store, pool: string, catalog: StoredCatalog, item: DocumentItem): Promise<void> {
  const [id, version] = [sourceId(item), item.pool === pool ? inForce(item) : undefined];
  if (item.kind === 'Template') {
    if (version) catalog.templates.set(id, templateOf(await toDocument<'Template'>(store, item, version)));
    else catalog.templates.delete(id);
  } else if (item.kind === 'Variables') {
    if (version) catalog.variables.set(id, { item, version });
    else catalog.variables.delete(id);
  } else if (version) catalog.rights.set(id, (await toDocument<'Project'>(store, item, version)).spec.templates ?? {});
  else catalog.rights.delete(id);
}

/** Has every change that is stored, published or not. */
export async function loadCatalog(store: Store, pool: string): Promise<StoredCatalog> {
  const version = await catalogVersion(store, pool);
  const catalog: StoredCatalog = { version, templates: new Map(), variables: new Map(), rights: new Map() };
  const load = async (pk: string): Promise<unknown> =>
    inParallel(await queryAll<DocumentItem>(store, 'documents', pk), (item) => takeIn(store, pool, catalog, item));
  await load(partitionFor('Project'));
  const partitions = [undefined, ...catalog.rights.keys()].flatMap((project) => [
    partitionFor('Template', project),
    partitionFor('Variables', project),
  ]);
  await inParallel(partitions, load);
  return catalog;
}

async function refreshed(store: Store, pool: string, before: StoredCatalog): Promise<StoredCatalog> {
  const version = await catalogVersion(store, pool);
  if (version === before.version) return before;
  const changes = await changesBetween(store, pool, before.version, version);
  if (!changes) return loadCatalog(store, pool);
  const { templates, variables, rights } = before;
  const catalog = { version, templates: new Map(templates), variables: new Map(variables), rights: new Map(rights) };
  const held = changes.filter(({ kind }) => kind === 'Template' || kind === 'Variables' || kind === 'Project');
  const keys = new Map(held.map((name) => [`${name.kind} ${sourceId(name)}`, documentKey(name)]));
  const items = await store.getMany<DocumentItem>('documents', [...keys.values()]);
  await inParallel(items, async (item) => item && takeIn(store, pool, catalog, item));
  return catalog;
}

/** Keeps each pool's catalog between invocations, and reads again only what has changed. */
export class Catalogs {
  readonly #cache = new Map<string, StoredCatalog>();

  async of(store: Store, pool: string): Promise<StoredCatalog> {
    const before = this.#cache.get(pool);
    const catalog = await (before ? refreshed(store, pool, before) : loadCatalog(store, pool));
    this.#cache.set(pool, catalog);
    return catalog;
  }
}
