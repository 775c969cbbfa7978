import { rowsOf, UsageReport } from '../../core/usage/report.ts';
import type { ApiResponse, Page } from '../../model/api.ts';
import type { Verdict } from '../../model/ledger.ts';
import { SECOND } from '../../model/quantity.ts';
import { importRequest, type PoolScope, scopeQuery, type UsageRow, usageQuery } from '../../model/usage.ts';
import { projectOf, requireOperator, requireProject } from '../access/rights.ts';
import { badRequest, bodyOf, type Call, checked, Denied, notFound, ok, okUnless } from '../api/call.ts';
import { getItem, itemsInForce } from '../documents/items.ts';
import { getPool } from '../ledger/pools.ts';
import { ask, relay } from '../placement/commands.ts';
import { resolveZone } from '../runners/zones.ts';
import { TallyReader, tallyCursor } from './tallies.ts';

const PAGE_ROWS = 4000;
const PAGE_MS = 5 * SECOND;

/** The pool and project that a call is about. Only an operator may look at a whole pool. */
export async function scopeOf(call: Call, named: PoolScope): Promise<{ pool: string; project?: string }> {
  const project = named.project ?? projectOf(call.principal);
  requireProject(call.principal, project);
  if (project === undefined) return { pool: (await resolveZone(call, named.pool, '')).pool };
  // A project that was deleted still has its item, and its past usage.
  const pool = (await getItem(call.services.store, { kind: 'Project', name: project }))?.pool;
  if (pool === undefined) throw notFound(`project ${project}`);
  if (pool !== (named.pool ?? pool)) throw badRequest(`project ${project} is in pool ${pool}, not ${named.pool}`);
  return { pool, project };
}

export async function readShares(call: Call): Promise<ApiResponse> {
  const { pool, project } = await scopeOf(call, checked(scopeQuery, call.request.query));
  return relay(call, pool, { action: 'shares', pool, project, below: call.principal.role === 'operator' });
}

export async function readQuotas(call: Call): Promise<ApiResponse> {
  const scope = await scopeOf(call, checked(scopeQuery, call.request.query));
  return relay(call, scope.pool, { action: 'quota', ...scope });
}

/** Rows of different pages that have one period, project and user add up. */
export async function reportUsage(call: Call): Promise<ApiResponse> {
  const { services, request } = call;
  const query = checked(usageQuery, request.query);
  const { from = '', to = '' } = query;
  if (from.slice(0, to.length) > to) throw badRequest(`from, ${from}, is after to, ${to}`);
  const { pool, project } = await scopeOf(call, query);
  const until = services.clock.now() + PAGE_MS;
  const reader = await TallyReader.open(services, await getPool(services.store, pool), { ...query, project });
  const report = new UsageReport();
  let next = checked(tallyCursor, request.query.after, 'after');
  do {
    const page = await reader.page(next);
    const [damaged] = page.damaged;
    if (damaged) throw new Denied(409, 'damaged', `${damaged} is damaged; leave its month or its project out`);
    report.add(page.items.flatMap((tally) => rowsOf(tally, query)));
    next = page.next;
  } while (next !== undefined && report.size < PAGE_ROWS && services.clock.now() < until);
  return ok({ items: report.rows(), next } satisfies Page<UsageRow>);
}

export async function importUsage(call: Call): Promise<ApiResponse> {
  requireOperator(call.principal, 'import usage');
  const { pool: named, ...past } = bodyOf(call, importRequest);
  const { pool } = await scopeOf(call, { pool: named });
  const projects = new Set((await itemsInForce(call.services.store, 'Project', pool)).map(({ item }) => item.name));
  const stranger = past.accounts.find(({ project }) => !projects.has(project));
  if (stranger) throw notFound(`project ${stranger.project} of pool ${pool}`);
  const verdict = await ask<Verdict>(call, pool, { action: 'adopt', ...past });
  if (verdict?.refusal) throw new Denied(409, verdict.refusal.code, verdict.refusal.message);
  return okUnless(!verdict, { imported: verdict?.adopted });
}
