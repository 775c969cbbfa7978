import type { ApiResponse } from '../../model/api.ts';
import * as field from '../../model/fields.ts';
import { LIMITS } from '../../model/limits.ts';
import { formatInstant } from '../../model/quantity.ts';
import { must } from '../../model/records.ts';
import { type SecretInfo, secretRequest } from '../../model/secrets.ts';
import { mayActFor, ownerName, projectOf, requireProject } from '../access/rights.ts';
import { badRequest, bodyOf, type Call, checked, forbidden, notFound, ok } from '../api/call.ts';
import type { Key } from '../ports.ts';
import { erase, isSet, partitionOfSecrets, type SecretItem, secretKey, secretsIn } from './items.ts';
import { seal } from './seal.ts';

async function scopeOf({ services, principal, request }: Call): Promise<{ project: string; pk: string; user: string }> {
  const project = checked(field.name.optional(), request.query.project, 'project') ?? projectOf(principal);
  requireProject(principal, project);
  if (project === undefined) throw badRequest('secrets belong to a project; name one with --project');
  const pk = await partitionOfSecrets(services.store, project);
  if (pk === undefined) throw notFound(`project ${project}`);
  return { project, pk, user: must(ownerName(principal), 'user') };
}

const describe = (project: string, { name, shared, setBy, setAt }: SecretItem): SecretInfo => ({
  name,
  project,
  shared,
  setBy,
  setAt: formatInstant(setAt),
});

interface Target {
  project: string;
  user: string;
  name: string;
  shared: boolean;
  key: Key;
  current?: SecretItem;
}

/** The secret that a request would change, if the caller may. `user` lets managers clear up after one who has left. */
async function targetOf(call: Call, user?: string): Promise<Target> {
  const scope = await scopeOf(call);
  const name = checked(field.name, call.params.name, 'name');
  const shared = call.request.query.shared === 'true';
  if (user !== undefined && !mayActFor(call.principal, user)) throw forbidden(`those are the secrets of ${user}`);
  const key = secretKey(scope.pk, name, shared ? undefined : (user ?? scope.user));
  const current = [await call.services.store.get<SecretItem>('documents', key)].find(isSet);
  if (current && !mayActFor(call.principal, current.setBy))
    throw forbidden(`the shared secret ${name} was set by ${current.setBy}`);
  return { ...scope, name, shared, key, current };
}

export async function setSecret(call: Call): Promise<ApiResponse> {
  const { services } = call;
  const { project, user, name, shared, key, current } = await targetOf(call);
  const { value } = bodyOf(call, secretRequest);
  const theirs = current ? [] : (await secretsIn(services.store, key.pk)).filter(({ setBy }) => setBy === user);
  if (theirs.length >= LIMITS.secretsPerUser)
    throw badRequest(`${user} has set ${LIMITS.secretsPerUser} secrets in ${project}, which is the limit`);
  const item = {
    ...key,
    name,
    shared,
    setBy: user,
    setAt: services.clock.now(),
    sealed: await seal(services, key, value),
  };
  // The rights that were checked are those of the secret that was read.
  const written = await services.store.put<SecretItem>('documents', item, { setBy: current?.setBy });
  return written ? ok(describe(project, item)) : setSecret(call);
}

export async function deleteSecret(call: Call): Promise<ApiResponse> {
  const user = checked(field.text.optional(), call.request.query.user, 'user');
  const { project, name, shared, current } = await targetOf(call, user);
  if (!current) throw notFound(shared ? `the shared secret ${name}` : `${user ? `${user}'s` : 'your'} secret ${name}`);
  await erase(call.services, [current]);
  return ok(describe(project, current));
}

export async function listSecrets(call: Call): Promise<ApiResponse> {
  const { project, pk } = await scopeOf(call);
  const secrets = await secretsIn(call.services.store, pk);
  const visible = secrets.filter(({ shared, setBy }) => shared || mayActFor(call.principal, setBy));
  return ok({ items: visible.map((secret) => describe(project, secret)) });
}
