import { factsOf } from '../../core/templates/built-ins.ts';
import type { Catalog } from '../../core/templates/catalog.ts';
import type { ZoneTree } from '../../core/zones/tree.ts';
import type { DocumentStatus } from '../../model/api.ts';
import type { Clock } from '../../model/clock.ts';
import type { Hint } from '../../model/manifest.ts';
import { SECOND } from '../../model/quantity.ts';
import { must } from '../../model/records.ts';
import { type DocumentItem, itemsInForce, type Trees } from '../documents/items.ts';
import type { Services } from '../ports.ts';
import { dueItems, dueShard, inParallel, keyOf, NOT_DUE } from '../storage/items.ts';
import { pack, unpackText } from '../storage/packed.ts';
import { type CatalogItem, catalogKey, catalogVersion, loadCatalog } from './catalogs.ts';

const PROBLEMS_PER_TEMPLATE = 20;

const INSPECTION_MS = 15 * SECOND;

type Findings = Required<Pick<DocumentStatus, 'hosts' | 'problems'>> & Pick<DocumentStatus, 'unchecked'>;

/** Expands every template for every host, as far as time allows, and keeps only what went wrong. */
function inspect(catalog: Catalog, tree: ZoneTree | undefined, clock: Clock): Map<string, Findings> {
  const findings = new Map<string, Findings>(catalog.templates.map(({ id }) => [id, { hosts: 0, problems: [] }]));
  const until = clock.now() + INSPECTION_MS;
  let checked = 0;
  for (const host of findings.size > 0 ? (tree?.hosts ?? []) : []) {
    if (clock.now() >= until) break;
    checked++;
    for (const problem of catalog.expand(factsOf(host)).flatMap(({ problems }) => problems)) {
      const { problems } = must(findings.get(problem.template), 'template');
      if (problems.length < PROBLEMS_PER_TEMPLATE) problems.push({ ...problem, host: host.address });
    }
  }
  for (const { id, spec } of catalog.templates) {
    const { from = 0, to = 0 } = tree?.zone(spec.zone ?? '') ?? {};
    const unchecked = Math.max(0, to - Math.max(from, checked)) || undefined;
    Object.assign(must(findings.get(id), 'template'), { hosts: to - from, unchecked });
  }
  return findings;
}

async function writeStatuses(services: Services, trees: Trees, pool: string, version: number): Promise<void> {
  const { store } = services;
  const findings = inspect(await loadCatalog(store, pool), await trees.of(store, pool), services.clock);
  await inParallel(await itemsInForce(store, 'Template', pool), async ({ item }) => {
    const found = findings.get(item.name);
    if (!found || (item.status && (await unpackText(store, item.status)) === JSON.stringify(found))) return;
    const status = await pack(services, found, { table: 'documents', ...keyOf(item) });
    await store.update<DocumentItem>(
      'documents',
      keyOf(item),
      { status, statusSeq: version },
      { uid: item.uid, statusSeq: { below: version } },
    );
  });
  // A later run skips statuses that look right, so one that was overtaken corrects its own.
  const latest = await catalogVersion(store, pool);
  if (latest !== version) await writeStatuses(services, trees, pool, latest);
}

/** The `templates` function: after a change to a pool's templates, variables or hosts, tells its runners and writes each template's status. */
export async function reconcileTemplates(services: Services, trees: Trees, { pool, inputs = [] }: Hint): Promise<void> {
  const { store, clock } = services;
  const shard = dueShard('templates', pool);
  const changed = await dueItems<DocumentItem>(store, 'documents', shard, clock.now(), inputs);
  if (changed.length === 0) return;
  // The version rises between reading the marks and reading the documents, so a higher one has always seen more.
  const version = (await catalogVersion(store, pool)) + 1;
  await store.put<CatalogItem>('documents', { ...catalogKey(pool), version }, { version: { below: version } });
  await writeStatuses(services, trees, pool, version);
  await inParallel(changed, (item) =>
    store.update<DocumentItem>('documents', keyOf(item), NOT_DUE, { generation: item.generation, dueIn: shard }),
  );
}
