import type { Quantity } from '../../model/quantity.ts';
import { own, sum } from '../../model/records.ts';
import { noteOn } from '../inventory.ts';
import type { Hypervisor, Stock } from './census.ts';

const RESOURCES: Record<string, string> = {
  VCPU: 'cpu',
  MEMORY_MB: 'memory',
  DISK_GB: 'disk',
  VGPU: 'gpu',
  PGPU: 'gpu',
};

/** Placement keeps ratios in single precision, so 1.1 may come back as 1.100000023. */
const tidy = (figure: number): number => Number(figure.toPrecision(7));

const stocksOf = ({ stocks }: Hypervisor, resource: string): Stock[] =>
  stocks.flatMap(([name, stock]) => (own(RESOURCES, name) === resource && stock.total > stock.reserved ? [stock] : []));

export const hasCpus = (node: Hypervisor): boolean => stocksOf(node, 'cpu').length > 0;

/** Placement's MB and GB are binary. */
function quantityOf(resource: string, units: number): Quantity {
  const floor = (figure: number): number => Math.floor(Number(figure.toPrecision(12)));
  if (resource === 'cpu' || resource === 'gpu') return floor(units * 1000) / 1000;
  const mebibytes = floor(resource === 'disk' ? units * 1024 : units);
  return mebibytes % 1024 === 0 ? `${mebibytes / 1024}Gi` : `${mebibytes}Mi`;
}

export interface Sizes {
  /** The ratios other than 1. */
  overcommit: Record<string, number>;
  resourcesOf(node: Hypervisor): Record<string, Quantity>;
  notes: string[];
}

/**
 * Sizes that, times the pool's ratios, are what Placement gives out. A pool has one ratio for each resource, and takes
 * the lowest: a higher one would shrink some hosts, and no instance may be larger than its host.
 */
export function sizesOf(nodes: readonly Hypervisor[]): Sizes {
  const ratios = [...new Set(Object.values(RESOURCES))].flatMap((resource) => {
    const found = new Set(nodes.flatMap((node) => stocksOf(node, resource).map((each) => tidy(each.allocation_ratio))));
    return found.size > 0 ? [{ resource, ratio: Math.min(...found, 100) }] : [];
  });
  const resourcesOf: Sizes['resourcesOf'] = (node) =>
    Object.fromEntries(
      ratios.flatMap(({ resource, ratio }) => {
        const offers = stocksOf(node, resource).map(
          (each) => (each.total - each.reserved) * tidy(each.allocation_ratio),
        );
        return offers.length > 0 ? [[resource, quantityOf(resource, sum(offers) / ratio)]] : [];
      }),
    );
  const enlarged = ratios.flatMap(({ resource, ratio }) =>
    noteOn(
      `Hosts whose ${resource} ratio is above the pool's ${ratio}, and which are stated that much larger`,
      nodes
        .filter((node) => stocksOf(node, resource).some((each) => tidy(each.allocation_ratio) > ratio))
        .map(({ service }) => service.host),
    ),
  );
  const classes = new Set(nodes.flatMap(({ stocks }) => stocks.map(([name]) => name)));
  const uncounted = [...classes].filter((name) => !own(RESOURCES, name));
  return {
    overcommit: Object.fromEntries(ratios.flatMap(({ resource, ratio }) => (ratio === 1 ? [] : [[resource, ratio]]))),
    resourcesOf,
    notes: [...enlarged, ...noteOn('Classes of resource that are not counted', uncounted)],
  };
}
