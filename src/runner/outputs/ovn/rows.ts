import { createHash } from 'node:crypto';
import type { Catalog, Expansion } from '../../../core/templates/catalog.ts';
import { mapReferences } from '../../../core/templates/matches.ts';
import { referenceIn } from '../../../core/templates/values.ts';
import { familyOfBalancer, halves } from '../../../core/templates/vips.ts';
import type { LoadBalancerSpec } from '../../../model/kinds/template.ts';
import type { Attachments } from '../../../model/network.ts';
import { cached, must } from '../../../model/records.ts';
import type { HostFacts, Template } from '../../../model/templates.ts';
import type { Bindings, Entry, GateOf } from './plan.ts';
import { VARIABLE_PREFIX, type WantedRow } from './tables.ts';

// A template as a row of OVN's, and a host's expansions as its chassis's variables.
// A VIP's variables hold what `render` made of it, so OVN meets only the spellings that it reads right.

const ROLES = { address: 'a', port: 'p', backends: 'b', match: 'm', gate: 'g' } as const;

/** The gate that rules share. It holds 1, which is true in a match. */
const ON = `${VARIABLE_PREFIX}on`;

const digest = (...parts: string[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 20);

/** `fs.b.WEB` for an operator's `^WEB`. Any other name has a digest, after a 0 with which no variable begins. */
function nameFor(role: keyof typeof ROLES, { id, project, spec }: Template, text: string): string {
  const isPrivate = role === 'gate' || Object.keys(spec.backends ?? {}).some((name) => text.includes(name));
  const variable = referenceIn(text);
  const prefix = `${VARIABLE_PREFIX}${ROLES[role]}.`;
  if (variable !== undefined && project === undefined && !isPrivate) return `${prefix}${variable}`;
  return `${prefix}0${digest(project ?? '', isPrivate ? id : '', text)}${variable ? `.${variable}` : ''}`;
}

/** Text that stands in the row as it is, or the variable that stands for it. */
type Part = { text: string; variable?: undefined } | { variable: string };

const textOf = (part: Part): string => (part.variable === undefined ? part.text : `^${part.variable}`);

interface VipEntry extends Entry {
  port?: Part;
  backends: Part;
}

/** By each VIP's key. The address is always a variable, or a chassis that is not ours would install the VIP too. */
const vipsOf = cached((template: Template): Map<string, VipEntry> => {
  const spec = must(template.spec.loadBalancer, 'load balancer');
  const entries = Object.entries(spec.vips).map(([key, backends]): [string, VipEntry] => {
    const { address, port } = halves(key.trim());
    // OVN 23.03 splits a written backend at its first colon.
    const isPlain = !backends.includes('^') && familyOfBalancer(spec) === 'ipv4';
    const entry = {
      sharedGate: nameFor('address', template, address),
      ownGate: nameFor('gate', template, key),
      port: port?.includes('^') ? { variable: nameFor('port', template, port) } : port ? { text: port } : undefined,
      backends: isPlain
        ? { text: backends.match(/[^,\s]+/g)?.join(',') ?? '' }
        : { variable: nameFor('backends', template, backends) },
    };
    const needs = [entry.sharedGate, entry.port?.variable, entry.backends.variable].filter(
      (name) => name !== undefined,
    );
    return [key, { ...entry, template: template.id, needs }];
  });
  return new Map(entries);
});

interface RuleEntry extends Entry {
  /** The name in OVN of each variable of the match. */
  names: Map<string, string>;
}

const ruleOf = cached((template: Template): RuleEntry => {
  const names = new Map<string, string>();
  mapReferences((template.spec.acl ?? template.spec.policy)?.match ?? '', (variable) => {
    names.set(variable, nameFor('match', template, `^${variable}`));
    return '';
  });
  return {
    template: template.id,
    needs: [ON, ...names.values()],
    sharedGate: ON,
    ownGate: nameFor('gate', template, ''),
    names,
  };
});

export function bindingsOf(catalog: Catalog, host: HostFacts, expansions: readonly Expansion[]): Bindings {
  const entries: Entry[] = [];
  const variables = new Map<string, string>();
  for (const { template, vips = [], match } of expansions) {
    for (const { key, address, port, backends } of vips) {
      const entry = must(vipsOf(template).get(key), 'VIP');
      entries.push(entry);
      variables.set(entry.sharedGate, address);
      if (entry.port?.variable) variables.set(entry.port.variable, String(port));
      if (entry.backends.variable) variables.set(entry.backends.variable, backends.join(','));
    }
    if (match === undefined) continue;
    const rule = ruleOf(template);
    entries.push(rule);
    variables.set(ON, '1');
    // The match expanded, so each of its variables has a value.
    for (const [variable, name] of rule.names) variables.set(name, catalog.valueOf(template, host, variable) as string);
  }
  return { entries, variables };
}

const attachmentsOf = ({ switches = [], routers = [], portGroups = [] }: Attachments): WantedRow['attachments'] => [
  ...switches.map((name) => ({ table: 'Logical_Switch', name }) as const),
  ...routers.map((name) => ({ table: 'Logical_Router', name }) as const),
  ...portGroups.map((name) => ({ table: 'Port_Group', name }) as const),
];

function balancerRow(template: Template, spec: LoadBalancerSpec, gateOf: GateOf): WantedRow | undefined {
  const vips = new Map<string, string>();
  for (const entry of vipsOf(template).values()) {
    const gate = gateOf(entry);
    if (gate) vips.set(`^${gate}${entry.port ? `:${textOf(entry.port)}` : ''}`, textOf(entry.backends));
  }
  if (vips.size === 0) return undefined;
  const options = new Map(Object.entries({ template: 'true', 'address-family': familyOfBalancer(spec) }));
  return {
    template: template.id,
    table: 'Load_Balancer',
    atoms: { name: `fairslice/${template.id}`, protocol: spec.protocol ?? 'tcp' },
    maps: { vips, options },
    attachments: attachmentsOf(spec),
  };
}

export function rowOf(catalog: Catalog, template: Template, gateOf: GateOf): WantedRow | undefined {
  const { loadBalancer, acl, policy } = template.spec;
  if (loadBalancer) return balancerRow(template, loadBalancer, gateOf);
  const rule = acl ?? policy;
  const gate = rule && gateOf(ruleOf(template));
  if (!rule || !gate) return undefined;
  const { names } = ruleOf(template);
  // The space keeps what follows `^{NAME}` out of the name.
  const text = mapReferences(must(catalog.matchOf(template), 'match'), (variable) => `^${names.get(variable)} `);
  const atoms = { priority: rule.priority, action: rule.action, match: `^${gate} && (${text.trim()})` };
  const row = { template: template.id, attachments: attachmentsOf(rule) };
  return acl
    ? { ...row, table: 'ACL', atoms: { ...atoms, direction: acl.direction } }
    : { ...row, table: 'Logical_Router_Policy', atoms, sets: { nexthops: [...new Set(policy?.nexthops)] } };
}
