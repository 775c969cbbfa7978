import type { Selection } from '../../model/controllers.ts';
import type { KubernetesAccess } from '../../model/kubernetes.ts';
import { own } from '../../model/records.ts';
import type { ResourceKind } from '../../model/resources.ts';
import { projectOf, requireProject, requireZone } from '../access/rights.ts';
import { badRequest, type Call, forbidden } from '../api/call.ts';
import { specsInForce } from '../documents/items.ts';
import { listPools } from '../ledger/pools.ts';

/** The resources that one watcher is told of. What is left out does not narrow it. */
export interface Beat {
  project?: string;
  kinds?: readonly ResourceKind[];
  /** The kinds of each project, where they differ. */
  byProject?: Record<string, readonly ResourceKind[]>;
}

export const covers = ({ project: only, kinds, byProject }: Beat, project: string, kind: ResourceKind): boolean =>
  (only ?? project) === project &&
  (kinds?.includes(kind) ?? true) &&
  (!byProject || (own(byProject, project)?.includes(kind) ?? false));

export const zoneOf = (access: KubernetesAccess): string => access.zone ?? '';

async function clusterBeat({ services: { store }, principal }: Call, zone: string, named?: string): Promise<Beat> {
  const pools = named ?? (principal.role === 'runner' ? principal.pool : undefined);
  const [pool, ...others] = pools === undefined ? (await listPools(store)).map(({ name }) => name) : [pools];
  if (pool === undefined || others.length > 0) throw badRequest('name the pool of the cluster');
  requireZone(principal, pool, zone);
  const served = [...(await specsInForce(store, 'Project', pool))].flatMap(([project, { kubernetes }]) =>
    kubernetes && zoneOf(kubernetes) === zone ? [[project, kubernetes.kinds] as const] : [],
  );
  return { byProject: Object.fromEntries(served) };
}

/** What a caller asks to watch, if it may. */
export async function beatOf(call: Call, { kinds, project, cluster }: Selection): Promise<Beat> {
  const { principal } = call;
  if (cluster) return { project, kinds, ...(await clusterBeat(call, cluster.zone, cluster.pool)) };
  if (principal.role !== 'controller') {
    requireProject(principal, project);
    return { project: project ?? projectOf(principal), kinds };
  }
  const { within } = principal;
  const stray = kinds?.find((kind) => !principal.kinds.includes(kind));
  if (stray) throw forbidden(`this token is for ${principal.kinds.join(', ')}, not ${stray}`);
  if (within !== undefined && (project ?? within) !== within)
    throw forbidden(`this token is for project ${within}, not ${project}`);
  return { project: project ?? within, kinds: kinds ?? principal.kinds };
}
