import type { TemplateSpec } from '../../model/kinds/template.ts';
import {
  ATTACHMENTS,
  type Attachments,
  endpoint,
  portBounds,
  rangesMeet,
  type TemplateRights,
} from '../../model/network.ts';
import { listChoices, type Path, type Problem } from '../../model/problems.ts';
import type { Fault } from './values.ts';
import type { Front } from './vips.ts';

// What keeps a project's templates to its own part of the network. `apply` asks first, and every expansion asks again.

const DEFAULT_MAX_PRIORITY = 1000;
const NOUNS = { switches: 'switch', routers: 'router', portGroups: 'port group' } as const;
const OUTPUTS = ['loadBalancer', 'acl', 'policy'] as const;

export function whyNotVip({ vips = [] }: TemplateRights, { address, port }: Front): Fault | undefined {
  const allowed = vips.some(({ range, ports }) => {
    const [from, to] = portBounds(ports);
    return (port === undefined ? ports === undefined : from <= port && port <= to) && rangesMeet(range, address);
  });
  if (allowed) return undefined;
  const choices = listChoices(vips.map(({ range, ports }) => (ports ? `${range} ports ${ports}` : range)));
  return { code: 'not-allowed', message: `${endpoint(address, port)} is not among the project's VIPs (${choices})` };
}

/** All that a project's template may not do, whatever its variables hold. */
export function breachesOf(spec: TemplateSpec, rights: TemplateRights): Problem[] {
  const problems: Problem[] = [];
  const breach = (path: Path, message: string): void => void problems.push({ path, message });
  const { subnets = [], reloads = [], maxPriority = DEFAULT_MAX_PRIORITY } = rights;
  for (const output of OUTPUTS) {
    const { priority = 0, ...attached }: Attachments & { priority?: number } = spec[output] ?? {};
    if (priority > maxPriority) breach([output, 'priority'], `the project's highest priority is ${maxPriority}`);
    for (const kind of ATTACHMENTS) {
      const allowed = rights[kind] ?? [];
      for (const [i, name] of (attached[kind] ?? []).entries()) {
        if (!allowed.includes(name))
          breach([output, kind, i], `the project may not use ${NOUNS[kind]} ${name} (${listChoices(allowed)})`);
      }
    }
  }
  if (subnets.length === 0 && (spec.policy || (spec.acl && !isOnPortGroups(spec.acl))))
    breach([spec.acl ? 'acl' : 'policy'], 'a project with no subnets can only have ACLs on its port groups');
  for (const [i, hop] of (spec.policy?.nexthops ?? []).entries()) {
    if (!subnets.some((subnet) => rangesMeet(subnet, hop)))
      breach(['policy', 'nexthops', i], `${hop} is not in the project's subnets (${listChoices(subnets)})`);
  }
  const reload = spec.file?.reload;
  if (reload !== undefined && !reloads.includes(reload))
    breach(['file', 'reload'], `the project may not use reload ${reload} (${listChoices(reloads)})`);
  return problems;
}

const isOnPortGroups = ({ portGroups = [], switches = [] }: Attachments): boolean =>
  portGroups.length > 0 && switches.length === 0;

/** True of the project's own traffic alone. OVN applies a port group's ACL to every port of its switches. */
function guardOf({ acl }: TemplateSpec, { subnets = [] }: TemplateRights): string[] {
  const inward = acl?.direction === 'to-lport';
  if (acl && isOnPortGroups(acl))
    return (acl.portGroups ?? []).map((name) => `${inward ? 'outport' : 'inport'} == @${name}`);
  return subnets.map((subnet) => `${subnet.includes(':') ? 'ip6' : 'ip4'}.${inward ? 'dst' : 'src'} == ${subnet}`);
}

export const confine = (match: string, spec: TemplateSpec, rights: TemplateRights): string =>
  `(${guardOf(spec, rights).join(' || ') || '0'}) && (${match})`;

/** Where `rights` gives away what `others` has already. Switches and routers may be shared. */
export function overlapsOf(rights: TemplateRights, others: TemplateRights): Path[] {
  const where = <T>(key: string, mine: T[] = [], theirs: T[] = [], meet: (a: T, b: T) => boolean): Path[] =>
    mine.flatMap((each, i) => (theirs.some((other) => meet(each, other)) ? [[key, i]] : []));
  const addressesOf = ({ subnets = [], vips = [] }: TemplateRights): string[] => [
    ...subnets,
    ...vips.map(({ range }) => range),
  ];
  // A VIP in another's subnet would take the traffic of a machine there.
  const theirVips = [...(others.vips ?? []), ...(others.subnets ?? []).map((range) => ({ range, ports: undefined }))];
  return [
    ...where('vips', rights.vips, theirVips, (a, b) => {
      const [[aFrom, aTo], [bFrom, bTo]] = [portBounds(a.ports), portBounds(b.ports)];
      return aFrom <= bTo && bFrom <= aTo && rangesMeet(a.range, b.range);
    }),
    ...where('subnets', rights.subnets, addressesOf(others), rangesMeet),
    ...where('portGroups', rights.portGroups, others.portGroups, Object.is),
  ];
}
