import type { ApiResponse } from '../../model/api.ts';
import { countOf, type SliceSpec, sliceSpec } from '../../model/kinds/slice.ts';
import { handOverRequest, releaseRequest } from '../../model/leases.ts';
import { listChoices } from '../../model/problems.ts';
import { own } from '../../model/records.ts';
import { ownerName } from '../access/rights.ts';
import { badRequest, bodyOf, type Call, checked, Denied, forbidden } from '../api/call.ts';
import { deleteDocument } from '../documents/apply.ts';
import { findDocument } from '../documents/read.ts';
import { findOwnSlice } from '../placement/commands.ts';
import { runsWithSecrets, secretNamesOf } from '../secrets/slices.ts';
import { amendSlice } from './amend.ts';

function scaledDown(spec: SliceSpec, keep: Record<string, number>): SliceSpec {
  const groups = { ...spec.groups };
  for (const [name, count] of Object.entries(keep)) {
    const group = own(groups, name);
    if (!group) throw badRequest(`unknown group "${name}" (${listChoices(Object.keys(groups))})`);
    if (count > countOf(group)) throw badRequest(`cannot keep ${count} of ${name}, which has ${countOf(group)}`);
    groups[name] = { ...group, count, minCount: group.minCount && Math.min(group.minCount, count) };
  }
  return checked(sliceSpec, { ...spec, groups }, 'spec');
}

export async function releaseSlice(call: Call): Promise<ApiResponse> {
  const { keep } = bodyOf(call, releaseRequest);
  if (!keep) return deleteDocument(call, 'Slice');
  return amendSlice(call, await findOwnSlice(call), (spec) => ({ spec: scaledDown(spec, keep), offeredTo: undefined }));
}

export async function handOverSlice(call: Call): Promise<ApiResponse> {
  const { to } = bodyOf(call, handOverRequest);
  const item = await findOwnSlice(call);
  const hasSecrets = await runsWithSecrets(call.services.store, item);
  return amendSlice(call, item, (spec) => {
    const { holder } = spec;
    if (holder) throw new Denied(409, 'delegated', `${item.name} is bound to the key of ${holder.name}`);
    if (to !== undefined && (hasSecrets || secretNamesOf(spec).length > 0))
      throw new Denied(409, 'has-secrets', `${item.name} would give its secrets to ${to}; apply it without them first`);
    if (item.madeBy) throw new Denied(409, 'component', `${item.name} is a component of ${item.madeBy.sk}`);
    if (to === item.owner) throw badRequest(`${item.name} belongs to ${to} already`);
    return { offeredTo: to };
  });
}

/** Not even an operator accepts for another: whoever is charged must agree. */
export async function takeOverSlice(call: Call): Promise<ApiResponse> {
  const item = await findDocument(call, 'Slice');
  return amendSlice(call, item, ({ sshKeys: _lastOwners, ...spec }) => {
    const owner = ownerName(call.principal);
    if (item.offeredTo !== owner) throw forbidden(`slice ${item.project}/${item.name} is not on offer to ${owner}`);
    return { spec, owner, offeredTo: undefined };
  });
}
