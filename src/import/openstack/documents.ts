import { ZoneTree } from '../../core/zones/tree.ts';
import { API_VERSION } from '../../model/documents.ts';
import type { DriverName } from '../../model/fields.ts';
import type { TopologySpec } from '../../model/kinds/topology.ts';
import { formatAmounts } from '../../model/quantity.ts';
import { mapValues, plural } from '../../model/records.ts';
import { topologyOf } from '../inventory.ts';
import type { Compute, Identity } from './census.ts';
import { hostsOf } from './hosts.ts';
import { type ImportedProject, projectsOf } from './projects.ts';
import { type QuotaUse, withQuotas } from './quotas.ts';

export interface CloudOptions {
  name: string;
  driver?: DriverName;
  /** Names for the levels, from the top. */
  levels?: string[];
  quotas?: QuotaUse;
}

const documentOf = <Spec>(kind: string, name: string, spec: Spec) => ({
  apiVersion: API_VERSION,
  kind,
  metadata: { name },
  spec,
});

export interface ImportedCloud {
  topology: ReturnType<typeof documentOf<TopologySpec>>;
  /** The Policy, if any, and the Projects. */
  others: object[];
  projects: ImportedProject[];
  notes: string[];
}

export function documentsOf(compute: Compute, identity: Identity, options: CloudOptions): ImportedCloud {
  const { name, driver = 'openstack', levels: given = [] } = options;
  const { overcommit, ...inventory } = hostsOf(compute);
  if (inventory.hosts.length === 0) throw new Error(['Nova has no host to import.', ...inventory.notes].join(' '));
  const levels = [...given, ...inventory.levels.slice(given.length)];
  const spec = { driver, ...topologyOf({ ...inventory, levels }) };

  const { total } = new ZoneTree(spec);
  const offered = mapValues(total, (amount, resource) => Math.round(amount * (overcommit[resource] ?? 1)));
  const { projects, notes } = projectsOf(identity, name);
  const divided = withQuotas(projects, identity.defaultQuota, offered, options.quotas);
  const isOvercommitted = Object.keys(overcommit).length > 0;
  const pool = `Pool ${name}: ${plural(inventory.hosts.length, 'host')} with ${formatAmounts(total)}`;
  const summary = `${pool}${isOvercommitted ? ` (overcommitted, ${formatAmounts(offered)})` : ''}`;
  const lifetimes = divided.specs.some(({ mode }) => mode !== 'fcfs')
    ? ['A server that queues lasts an hour, unless you give its project a maxLifetime.']
    : [];
  return {
    topology: documentOf('Topology', name, spec),
    others: [
      ...(isOvercommitted ? [documentOf('Policy', name, { overcommit })] : []),
      ...projects.map((project, i) => documentOf('Project', project.name, divided.specs[i])),
    ],
    projects,
    notes: [
      ...inventory.notes,
      ...notes,
      ...divided.notes,
      ...lifetimes,
      `${summary}, and ${plural(projects.length, 'project')}.`,
    ],
  };
}
