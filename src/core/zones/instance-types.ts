import type { Ec2Seat, Ec2Settings } from '../../model/ec2.ts';
import { type Amounts, parseAmount, parseAmounts } from '../../model/quantity.ts';
import { cached, compareText, mapValues } from '../../model/records.ts';

// A host whose driver is ec2 is a budget in one availability zone, which is spent in whole instance types.

type Declared = NonNullable<Ec2Settings['instanceTypes']>;

/** The costliest first. */
const ORDER = ['gpu', 'cpu', 'memory'];
const NONE: Declared = {};
const ONE_CPU = parseAmount('cpu', 1);

/** The smallest first, and the resources that come with a type. Any other, such as disk, does not depend on it. */
const catalogOf = cached((declared: Declared) => {
  const types = Object.entries(declared).map(([name, size]) => ({ name, size: parseAmounts(size) }));
  types.sort(
    (a, b) =>
      ORDER.map((resource) => (a.size[resource] ?? 0) - (b.size[resource] ?? 0)).find(Boolean) ??
      compareText(a.name, b.name),
  );
  return { types, sized: [...new Set([...ORDER, ...types.flatMap(({ size }) => Object.keys(size))])] };
});

/** What a host has, cut down to the most that any one of its types does. */
export function widestOf(has: Amounts, { instanceTypes }: Ec2Settings = {}): Amounts {
  if (!instanceTypes) return has;
  const { types, sized } = catalogOf(instanceTypes);
  return mapValues(has, (amount, resource) =>
    sized.includes(resource) ? Math.min(amount, Math.max(0, ...types.map(({ size }) => size[resource] ?? 0))) : amount,
  );
}

export function ec2SeatOn(host: { hostname: string; capacity: Amounts; ec2?: Ec2Settings }, asked: Amounts): Ec2Seat {
  const { instanceTypes = NONE, availabilityZone, subnet, securityGroups, maxInstances } = host.ec2 ?? {};
  const { types, sized } = catalogOf(instanceTypes);
  return {
    instanceType: types.find(({ size }) => sized.every((name) => (asked[name] ?? 0) <= (size[name] ?? 0)))?.name,
    // A subnet lies in one zone already.
    availabilityZone: availabilityZone ?? (subnet ? undefined : host.hostname),
    subnet,
    securityGroups,
    // Otherwise a thousand requests for a thousandth of a cpu would be a thousand machines on the bill.
    maxInstances: maxInstances ?? Math.max(1, Math.ceil((host.capacity.cpu ?? 0) / ONE_CPU)),
  };
}
