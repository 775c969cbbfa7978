import type { Outcome } from '../../client/controller.ts';
import type { StoredResource } from '../../model/api.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Reason } from '../../model/problems.ts';
import { SECOND } from '../../model/quantity.ts';
import { messageOf } from '../../model/records.ts';
import { type ClusterApi, type ClusterObject, isRefused, Refused, type Served } from './api.ts';
import { Watches } from './watches.ts';

/** Holds the uid of the resource that an object was made for. An object without it is never changed or deleted. */
const UID_LABEL = 'fairslice/uid';
const APPLY = '?fieldManager=fairslice&force=true&fieldValidation=Strict';
/** No object has this version, so an apply that names it can create one and cannot take one over. */
const ONLY_IF_NEW = { resourceVersion: '1' };

const LOOK_EVERY_MS = 30 * SECOND;
const RETRY_MS = 5 * SECOND;

const listOf = ({ path, plural }: Served, { metadata }: StoredResource): string =>
  `${path}/namespaces/${encodeURIComponent(metadata.project)}/${plural}`;
const pathOf = (served: Served, resource: StoredResource): string =>
  `${listOf(served, resource)}/${encodeURIComponent(resource.metadata.name)}`;

const isOurs = (object: ClusterObject, { metadata }: StoredResource): boolean =>
  object.metadata.labels?.[UID_LABEL] === metadata.uid;

function manifestOf({ metadata, status: _, ...fields }: StoredResource, live?: ClusterObject): object {
  const { name, project, labels, annotations, uid } = metadata;
  const condition = live ? { uid: live.metadata.uid } : ONLY_IF_NEW;
  return {
    ...fields,
    metadata: { name, namespace: project, labels: { ...labels, [UID_LABEL]: uid }, annotations, ...condition },
  };
}

/** Keeps what was last known of the object, so that those who depend on it are left alone. */
function saying({ status, metadata }: StoredResource, { code, message }: Reason, againInMs = RETRY_MS): Outcome {
  const cluster = { code, message: message.slice(0, LIMITS.textLength), generation: metadata.generation };
  return { status: { ...status, cluster }, againInMs };
}

const troubleOf = (error: unknown): Reason =>
  error instanceof Refused
    ? { code: 'refused', message: error.message }
    : { code: 'unreachable', message: `the cluster cannot be reached: ${messageOf(error)}` };

/** The two steps of the controller that keeps a cluster's objects as their resources say. */
export class ClusterObjects {
  readonly #watches: Watches;

  constructor(private readonly api: ClusterApi) {
    this.#watches = new Watches(api, UID_LABEL);
  }

  readonly reconcile = (resource: StoredResource, wake: () => void): Promise<Outcome> =>
    this.#apply(resource, wake).catch((error: unknown) => saying(resource, troubleOf(error)));

  readonly finalize = (resource: StoredResource, wake: () => void): Promise<Outcome> =>
    this.#delete(resource, wake).catch((error: unknown) => saying(resource, troubleOf(error)));

  close(): void {
    this.#watches.close();
  }

  async #apply(resource: StoredResource, wake: () => void): Promise<Outcome> {
    const { apiVersion, kind, metadata } = resource;
    const refuse = (code: string, message: string): Outcome => saying(resource, { code, message }, LOOK_EVERY_MS);
    const isServed = (await this.api.versionsBeside(apiVersion)).includes(apiVersion);
    const served = isServed && (await this.api.discover(apiVersion, kind));
    if (!served) return refuse('unknown-kind', `the cluster has no ${kind} in ${apiVersion}`);
    if (!served.namespaced)
      return refuse('cluster-scoped', `a ${kind} is of the whole cluster, and not of a namespace`);
    const live = await this.#read(served, resource);
    if (live && !isOurs(live, resource))
      return refuse('not-ours', `the namespace has a ${kind} ${metadata.name} that was not made for this document`);

    const apply = (): Promise<ClusterObject> =>
      this.api.call('PATCH', pathOf(served, resource) + APPLY, manifestOf(resource, live));
    const object = await apply().catch(async (error: unknown) => {
      if (!isRefused(error, 'NotFound') || error.about !== 'namespaces') throw error;
      await this.#makeNamespace(metadata.project);
      return apply();
    });
    this.#watches.add(listOf(served, resource), metadata.name, wake);
    const applied = { code: 'applied', message: `applied in namespace ${metadata.project}` };
    return saying({ ...resource, status: { ...object.status, spec: object.spec } }, applied, LOOK_EVERY_MS);
  }

  /** Looks in every version of the group: the document may name one that the cluster never had. */
  async #delete(resource: StoredResource, wake: () => void): Promise<Outcome> {
    for (const version of await this.api.versionsBeside(resource.apiVersion)) {
      const served = await this.api.discover(version, resource.kind);
      if (!served?.namespaced) continue;
      const live = await this.#read(served, resource);
      if (!live || !isOurs(live, resource)) {
        this.#watches.remove(listOf(served, resource), resource.metadata.name);
        continue;
      }
      const { uid, deletionTimestamp, finalizers = [] } = live.metadata;
      this.#watches.add(listOf(served, resource), resource.metadata.name, wake);
      const options = { propagationPolicy: 'Foreground', preconditions: { uid } };
      if (!deletionTimestamp) await this.api.call('DELETE', pathOf(served, resource), options);
      const cause = finalizers.length > 0 ? `, and waits for ${finalizers.join(', ')}` : '';
      return saying(resource, { code: 'deleting', message: `the cluster is deleting it${cause}` });
    }
    return {};
  }

  #read(served: Served, resource: StoredResource): Promise<ClusterObject | undefined> {
    return this.api.call('GET', pathOf(served, resource)).catch((error: unknown) => {
      if (isRefused(error, 'NotFound')) return undefined;
      throw error;
    });
  }

  /** Members are not trusted, so their pods may not be privileged, or reach into a node. */
  async #makeNamespace(name: string): Promise<void> {
    const metadata = { name, labels: { 'pod-security.kubernetes.io/enforce': 'baseline' } };
    await this.api.call('POST', '/api/v1/namespaces', { metadata }).catch((error: unknown) => {
      if (!isRefused(error, 'AlreadyExists')) throw error;
    });
  }
}
