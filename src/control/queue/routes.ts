import type { ApiResponse } from '../../model/api.ts';
import type { Verdict } from '../../model/ledger.ts';
import { DEFAULT_QUEUE_ROWS, type QueueAction, type QueueChange, queueChange, queueQuery } from '../../model/queue.ts';
import { must } from '../../model/records.ts';
import { requireOperator, requireProject } from '../access/rights.ts';
import { badRequest, bodyOf, type Call, checked, Denied, notFound, okUnless } from '../api/call.ts';
import { getItem, inForce } from '../documents/items.ts';
import { ask, relay } from '../placement/commands.ts';
import { resolveZone } from '../runners/zones.ts';

async function poolOf(call: Call, { pool, project }: Pick<QueueChange, 'pool' | 'project'>): Promise<string> {
  if (project === undefined) return (await resolveZone(call, pool, '')).pool;
  const item = await getItem(call.services.store, { kind: 'Project', name: project });
  if (!item || !inForce(item)) throw notFound(`project ${project}`);
  if (pool !== undefined && pool !== item.pool) throw badRequest(`${project} is in pool ${item.pool}, not ${pool}`);
  return must(item.pool, 'pool');
}

export async function readQueue(call: Call): Promise<ApiResponse> {
  const { principal, request } = call;
  const { pool: named, project, user, limit = DEFAULT_QUEUE_ROWS } = checked(queueQuery, request.query);
  requireProject(principal, project);
  const visible = 'project' in principal ? [principal.project, ...(principal.others ?? [])] : undefined;
  const pool = await poolOf(call, { pool: named, project: project ?? (named ? undefined : visible?.[0]) });
  const { status, body } = await relay(call, pool, { action: 'queue', project, visible, user, limit });
  return { status, body: { pool, ...(body as object) } };
}

export async function changeQueue(call: Call, action: QueueAction): Promise<ApiResponse> {
  const { principal, services } = call;
  requireOperator(principal, `${action} a queue`);
  const { reason, reject, ...scope } = bodyOf(call, queueChange);
  if (reject && action !== 'drain') throw badRequest('reject: only a drain rejects slices');
  const pool = await poolOf(call, scope);
  const [project, by] = [scope.project, principal.user];
  const state = action === 'pause' ? 'paused' : 'draining';
  const gate = action === 'resume' ? undefined : ({ state, rejects: reject || undefined, by, reason } as const);
  const verdict = await ask<Verdict>(call, pool, { action: 'gate', project, gate });
  if (verdict?.refusal) throw new Denied(409, verdict.refusal.code, verdict.refusal.message);
  // An open queue has no record, so this line is all that keeps who resumed it, and why.
  if (verdict) services.log.info(`queue ${action}`, { pool, project, by, reason });
  return okUnless(!verdict, { pool });
}
