import type { ApiResponse, Principal } from '../../model/api.ts';
import { type AnyDocument, type Document, ofKind } from '../../model/documents.ts';
import type { SliceSpec } from '../../model/kinds/slice.ts';
import type { DocumentProblem } from '../../model/problems.ts';
import { own } from '../../model/records.ts';
import { SECRET_MISSING, valuesRequest } from '../../model/secrets.ts';
import { mayEnter, ownerName } from '../access/rights.ts';
import { bodyOf, type Call, Denied, forbidden, ok } from '../api/call.ts';
import { getItem, inForce, toDocument } from '../documents/items.ts';
import { isLive } from '../documents/propose.ts';
import { sliceStatus } from '../documents/read.ts';
import type { Store } from '../ports.ts';
import { findRunner } from '../runners/registry.ts';
import { inParallel } from '../storage/items.ts';
import { notSet, secretsFor } from './items.ts';
import { unseal } from './seal.ts';

export const secretNamesOf = ({ groups }: SliceSpec): string[] =>
  Object.values(groups).flatMap(({ secrets = {} }) => Object.values(secrets));

async function checkSlice(
  store: Store,
  principal: Principal,
  { metadata, spec }: Document<'Slice'>,
): Promise<Omit<DocumentProblem, 'document'>[]> {
  const names = secretNamesOf(spec);
  if (names.length === 0 && !spec.sshKeys?.length) return [];
  const stored = await getItem(store, { kind: 'Slice', ...metadata });
  const owner = stored && isLive(stored) ? stored.owner : (metadata.owner ?? ownerName(principal));
  if (!mayEnter(principal, owner))
    throw forbidden(`slice ${metadata.name} is ${owner}'s, and only its owner may give it secrets or sshKeys`);
  const found = await secretsFor(store, { project: metadata.project, owner }, names);
  return Object.entries(spec.groups).flatMap(([group, { secrets = {} }]) =>
    Object.entries(secrets)
      .filter(([, name]) => !found.has(name))
      .map(([variable, name]) => ({
        path: ['spec', 'groups', group, 'secrets', variable],
        message: notSet(name, owner),
      })),
  );
}

/** The secrets that arriving slices name, and their owners lack. */
export async function unsetSecrets(
  store: Store,
  principal: Principal,
  documents: readonly AnyDocument[],
): Promise<DocumentProblem[]> {
  const problems = await inParallel(documents, async (each, document) => {
    const [slice] = ofKind([each], 'Slice');
    return slice ? (await checkSlice(store, principal, slice)).map((problem) => ({ document, ...problem })) : [];
  });
  return problems.flat();
}

/** The one way out for values: to the runner of an instance that is meant to run, and only those that its group names. */
export async function giveSecrets(call: Call): Promise<ApiResponse> {
  const { services, principal } = call;
  const { store } = services;
  const runner = await findRunner(call);
  if (principal.role !== 'runner') throw forbidden("secrets go only to a runner that has a runner's token");
  const { project, slice, instance, names } = bodyOf(call, valuesRequest);
  const item = await getItem(store, { kind: 'Slice', project, name: slice });
  const version = inForce(item);
  const status = item && (await sliceStatus(store, item));
  const held = status?.instances.find(({ id }) => id === instance);
  if (
    !item ||
    !version ||
    held?.runner !== runner.sk ||
    runner.retired ||
    !['Ticketed', 'Running'].includes(held.phase)
  )
    throw forbidden('this runner holds no such lease');
  const { spec } = await toDocument<'Slice'>(store, item, version);
  const named = Object.values(own(spec.groups, held.group)?.secrets ?? {});
  named.push(...(own(status?.upgrade?.secrets, held.group) ?? []));
  if (!names.every((name) => named.includes(name))) throw forbidden('the slice does not name those secrets');
  const found = await secretsFor(store, item, names);
  const values = await inParallel(names, async (name) => {
    const secret = found.get(name);
    if (!secret) throw new Denied(404, SECRET_MISSING, notSet(name, item.owner));
    return unseal(services, secret, secret.sealed);
  });
  return ok({ values });
}
