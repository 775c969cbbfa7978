import { factsOf } from '../../core/templates/built-ins.ts';
import { Catalog, type Expansion, zonesOver } from '../../core/templates/catalog.ts';
import { variablesOf } from '../../core/templates/documents.ts';
import type { Host, ZoneTree } from '../../core/zones/tree.ts';
import { groupBy } from '../../model/records.ts';
import type { VariableSet } from '../../model/templates.ts';
import { toDocument } from '../documents/items.ts';
import type { Store } from '../ports.ts';
import { inParallel } from '../storage/items.ts';
import type { StoredCatalog, StoredVariables } from './catalogs.ts';
import { readBackends, slicesNamedBy } from './slices.ts';

export const readVariables = async (store: Store, { item, version }: StoredVariables): Promise<VariableSet> =>
  variablesOf(await toDocument<'Variables'>(store, item, version));

/** Expands host after host, and holds only the variables of the one at hand. */
export class Expander {
  readonly #byZone: Map<string, StoredVariables[]>;
  #held = new Map<StoredVariables, VariableSet>();

  private constructor(
    private readonly store: Store,
    stored: StoredCatalog,
    /** It has no variables. */
    readonly catalog: Catalog,
  ) {
    this.#byZone = groupBy(stored.variables.values(), ({ version }) => version.zone ?? '');
  }

  static async open(store: Store, pool: string, stored: StoredCatalog, tree: ZoneTree | undefined): Promise<Expander> {
    const templates = [...stored.templates.values()];
    const slices = await readBackends(store, pool, tree, slicesNamedBy(templates));
    return new Expander(store, stored, new Catalog({ templates, variables: [], rights: stored.rights, slices }));
  }

  async expand(host: Host): Promise<Expansion[]> {
    const needed = zonesOver(host.address).flatMap((zone) => this.#byZone.get(zone) ?? []);
    const sets = await inParallel(
      needed,
      async (each) => [each, this.#held.get(each) ?? (await readVariables(this.store, each))] as const,
    );
    this.#held = new Map(sets);
    return this.catalog.with(this.#held.values()).expand(factsOf(host));
  }
}
