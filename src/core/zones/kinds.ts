import { groupBy } from '../../model/records.ts';
import type { Host, ZoneTree } from './tree.ts';

/** What nearly every instance needs. Any other resource, such as a GPU, is a device: scarce, and of no use without these. */
export const BASICS: readonly string[] = ['cpu', 'memory', 'disk'];

/** A decision looks at one host of each kind, so the rarest kinds are merged. */
const MOST_KINDS = 16;

/** Hosts with the same devices, and with cpu and memory for each device that agree within a factor of two. */
export interface Kind {
  devices: readonly string[];
  hosts: readonly Host[];
}

export function kindsOf(tree: ZoneTree): Kind[] {
  const all = Object.keys(tree.total).filter((resource) => !BASICS.includes(resource));
  if (all.length === 0) return [{ devices: [], hosts: tree.hosts }];
  const devicesOf = (hosts: readonly Host[]): string[] =>
    all.filter((device) => hosts.some(({ capacity }) => capacity[device]));
  const keyOf = ({ capacity }: Host): string =>
    all
      .map((device) => {
        const count = capacity[device];
        return count ? [capacity.cpu, capacity.memory].map((has = 0) => Math.round(Math.log2(has / count))) : '';
      })
      .join(';');
  const kinds = [...groupBy(tree.hosts, keyOf).values()]
    .map((hosts) => ({ devices: devicesOf(hosts), hosts }))
    .sort((a, b) => Math.sign(a.devices.length) - Math.sign(b.devices.length) || b.hosts.length - a.hosts.length);
  if (kinds.length <= MOST_KINDS) return kinds;
  const rare = kinds.splice(MOST_KINDS - 1).flatMap(({ hosts }) => hosts);
  return [...kinds, { devices: devicesOf(rare), hosts: rare.sort((a, b) => a.from - b.from) }];
}
