import { unknownZone } from '../../core/placement/demand.ts';
import type { Command } from '../../core/scheduler/inputs.ts';
import type { ApiResponse } from '../../model/api.ts';
import * as field from '../../model/fields.ts';
import { cordonRequest, drainRequest, hostsQuery } from '../../model/hosts.ts';
import type { Verdict } from '../../model/ledger.ts';
import { requireOperator } from '../access/rights.ts';
import { bodyOf, type Call, checked, Denied, okUnless } from '../api/call.ts';
import { resolveZone } from '../runners/zones.ts';
import { ask, relay } from './commands.ts';

/** The pool that the request names, or the only one, once it is known to have `address`. */
async function poolWith(call: Call, address = ''): Promise<string> {
  const { pool } = await resolveZone(call, checked(field.name.optional(), call.request.query.pool, 'pool'), '');
  const tree = await call.trees.of(call.services.store, pool);
  if (tree && !tree.zone(address)) throw new Denied(404, 'not-found', unknownZone(address, tree));
  return pool;
}

const addressOf = ({ params }: Call): string => checked(field.address, params.address, 'address');

async function order(call: Call, address: string, command: Command): Promise<ApiResponse> {
  const verdict = await ask<Verdict>(call, await poolWith(call, address), command);
  const { refusal } = verdict ?? {};
  if (refusal) throw new Denied(refusal.code === 'not-found' ? 404 : 409, refusal.code, refusal.message);
  return okUnless(!verdict, {});
}

export async function listHosts(call: Call): Promise<ApiResponse> {
  requireOperator(call.principal, 'list hosts');
  const query = checked(hostsQuery, call.request.query);
  return relay(call, await poolWith(call, query.zone), { action: 'hosts', ...query });
}

export async function readOccupancy(call: Call): Promise<ApiResponse> {
  requireOperator(call.principal, 'see what runs on a host');
  const address = addressOf(call);
  return relay(call, await poolWith(call, address), { action: 'occupancy', address });
}

export async function cordonHosts(call: Call): Promise<ApiResponse> {
  const { principal } = call;
  requireOperator(principal, 'cordon hosts');
  const [address, { reason }] = [addressOf(call), bodyOf(call, cordonRequest)];
  return order(call, address, { action: 'cordon', cordon: { address, by: principal.user, reason } });
}

export async function drainHosts(call: Call): Promise<ApiResponse> {
  const { principal } = call;
  requireOperator(principal, 'drain hosts');
  const [address, { reason, move = 'restartable' }] = [addressOf(call), bodyOf(call, drainRequest)];
  return order(call, address, { action: 'cordon', cordon: { address, by: principal.user, reason, drain: true }, move });
}

export async function uncordonHosts(call: Call): Promise<ApiResponse> {
  requireOperator(call.principal, 'uncordon hosts');
  const address = addressOf(call);
  return order(call, address, { action: 'uncordon', address });
}

export async function removeHost(call: Call): Promise<ApiResponse> {
  requireOperator(call.principal, 'remove hosts');
  // The tree is not asked: when the request is repeated, the host may be gone already.
  return order(call, '', { action: 'remove-host', address: addressOf(call) });
}
