import { DAY, formatInstant, SECOND } from '../../model/quantity.ts';
import { compareText, ensure, plural, sum } from '../../model/records.ts';
import type { PastServer } from './census.ts';
import type { ImportedProject } from './projects.ts';

/** Sacct's columns, since they let the pool's own Policy say what a size costs. */
export const USAGE_COLUMNS = ['project', 'user', 'AllocTRES', 'ElapsedRaw', 'time'];

type Row = [project: string, user: string, size: string, seconds: number, time: string];

/** Nova leaves the zone out of some times. All are in UTC. */
const instantOf = (time: string): number => Date.parse(time.endsWith('Z') ? time : `${time}Z`);

function sizeOf({ vcpus, ram, extra_specs: specs = {} }: PastServer['flavor']): string {
  const gpus = sum(
    Object.entries(specs).map(([key, count]) => (/^resources[^:]*:[VP]GPU$/.test(key) && Number(count)) || 0),
  );
  return `cpu=${vcpus},mem=${ram}M${gpus > 0 ? `,gres/gpu=${gpus}` : ''}`;
}

/** When it held a host. A server in a cell that is down is listed without its times. */
function spanOf(server: PastServer, now: number): [from: number, to: number] | undefined {
  const launched = server['OS-SRV-USG:launched_at'];
  if (!launched) return undefined;
  const isGone = ['DELETED', 'SHELVED_OFFLOADED'].includes(server.status);
  const ended = server['OS-SRV-USG:terminated_at'] ?? (isGone ? server.updated : undefined);
  return [instantOf(launched), ended ? Math.min(now, instantOf(ended)) : now];
}

/** A row for each user, size and day, so that a long-lived server's early days decay more than its late ones. */
export function usageOf(
  servers: readonly PastServer[],
  projects: readonly ImportedProject[],
  since: number,
  now: number,
): { rows: Row[]; notes: string[] } {
  const byId = new Map(projects.map((project) => [project.tenant.id, project]));
  const days = new Map<string, { names: [string, string, string]; ms: number; middle: number }>();
  let homeless = 0;
  for (const server of servers) {
    const [span, project] = [spanOf(server, now), byId.get(server.tenant_id)];
    // The ledger has charged for those that Fairslice started.
    if (!span || server.flavor.original_name?.startsWith('fairslice-')) continue;
    if (!project) {
      homeless++;
      continue;
    }
    const user = project.members.get(server.user_id) ?? server.user_id;
    const names: [string, string, string] = [project.name, user, sizeOf(server.flavor)];
    for (let from = Math.max(span[0], since); from < span[1]; ) {
      const midnight = (Math.floor(from / DAY) + 1) * DAY;
      const ms = Math.min(midnight, span[1]) - from;
      const day = ensure(days, [...names, midnight].join(' '), () => ({ names, ms: 0, middle: 0 }));
      day.ms += ms;
      day.middle += ((from + ms / 2 - day.middle) * ms) / day.ms;
      from = midnight;
    }
  }
  const rows = [...days]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, { names, ms, middle }]): Row => [...names, Math.round(ms / SECOND), formatInstant(middle)]);
  const notes =
    homeless > 0 ? [`Not counted: ${plural(homeless, 'server')} of projects that are disabled or gone.`] : [];
  return { rows, notes };
}
