import type { Catalog } from '../../core/templates/catalog.ts';
import { catalogOfFiles } from '../../core/templates/documents.ts';
import { documentsInForce } from '../documents/items.ts';
import type { Key, Store } from '../ports.ts';

/** Rises whenever what a pool's hosts should have changes. Runners fetch their files again when it does. */
export interface CatalogItem extends Key {
  version: number;
}

export const catalogKey = (pool: string): Key => ({ pk: 'catalog', sk: pool });

export const catalogVersion = async (store: Store, pool: string): Promise<number> =>
  (await store.get<CatalogItem>('documents', catalogKey(pool)))?.version ?? 0;

export async function loadCatalog(store: Store, pool: string): Promise<Catalog> {
  const kinds = await Promise.all([
    documentsInForce(store, 'Template', pool),
    documentsInForce(store, 'Variables', pool),
  ]);
  return catalogOfFiles(kinds.flat(), '');
}

/** Keeps each pool's catalog between invocations. */
export class Catalogs {
  readonly #cache = new Map<string, { version: number; catalog: Catalog }>();

  async of(store: Store, pool: string): Promise<Catalog> {
    const version = await catalogVersion(store, pool);
    const cached = this.#cache.get(pool);
    if (cached?.version === version) return cached.catalog;
    const catalog = await loadCatalog(store, pool);
    this.#cache.set(pool, { version, catalog });
    return catalog;
  }
}
