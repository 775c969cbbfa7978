import { z } from 'zod';
import { factsOf } from '../../core/templates/built-ins.ts';
import type { ApiResponse, Page } from '../../model/api.ts';
import { numeric } from '../../model/fields.ts';
import type { HostFiles } from '../../model/runners.ts';
import { type Call, checked, ok } from '../api/call.ts';
import { findRunner } from '../runners/registry.ts';

const PAGE_CHARACTERS = 1_000_000;
const position = numeric(z.number().int().min(0)).optional();

/** The files of a runner's hosts, expanded now. Simulated hosts have nowhere to put any. */
export async function listFiles(call: Call): Promise<ApiResponse> {
  const { store } = call.services;
  const { pool, zone: address, drivers } = await findRunner(call);
  const from = checked(position, call.request.query.after, 'after') ?? 0;
  const [catalog, tree] = await Promise.all([call.catalogs.of(store, pool), call.trees.of(store, pool)]);
  const zone = tree?.zone(address);
  const page: Page<HostFiles> = { items: [] };
  let characters = 0;
  for (const host of tree && zone && catalog.templates.length > 0 ? tree.hostsIn(zone) : []) {
    if (host.from < from || host.driver === 'simulated' || !drivers.includes(host.driver)) continue;
    const files = catalog
      .expand(factsOf(host))
      .flatMap(({ file }) => (file ? [[file.path, file.content] as const] : []));
    if (files.length === 0) continue;
    page.items.push({ host: host.address, files: Object.fromEntries(files) });
    characters += JSON.stringify(page.items.at(-1)).length;
    if (characters >= PAGE_CHARACTERS) return ok({ ...page, next: String(host.to) });
  }
  return ok(page);
}
