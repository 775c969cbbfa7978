import * as field from '../../model/fields.ts';
import type { ProjectSpec } from '../../model/kinds/project.ts';
import { LIMITS } from '../../model/limits.ts';
import { compareText, groupBy, must } from '../../model/records.ts';
import { noteOn } from '../inventory.ts';
import { distinctNames } from '../names.ts';
import type { Assignment, Identity, Tenant } from './census.ts';

export interface ImportedProject {
  name: string;
  tenant: Tenant;
  /** Fairslice's names for Keystone's ids. */
  members: Map<string, string>;
  spec: ProjectSpec;
}

/** A runner boots members' servers as a user of this name. */
const isDeputy = ({ user }: Assignment): boolean => user.name.startsWith('fairslice-');

const makesMember = (assignment: Assignment): boolean =>
  !['reader', 'service'].includes(assignment.role.name) && !isDeputy(assignment);

/** A user goes by her id where her name is none of ours, or is also another member's. The compute endpoint agrees. */
function membersOf(assignments: readonly Assignment[]): Map<string, string> {
  const names = new Map(assignments.map(({ user }) => [user.id, field.userName.safeParse(user.name).data]));
  const namesakes = groupBy(names.values(), (name) => name);
  const members = [...names].map(([id, name]): [string, string] => [
    id,
    name !== undefined && namesakes.get(name)?.length === 1 ? name : id,
  ]);
  return new Map(members.sort(([, a], [, b]) => compareText(a, b)));
}

/** Keystone's names are unique only within a domain. */
function namesFor(tenants: readonly Tenant[]): Map<string, string> {
  const namesakes = groupBy(tenants, ({ name }) => name);
  const texts = tenants.map(({ name, domain }) =>
    namesakes.get(name)?.length === 1 || domain === 'Default' ? name : `${name} ${domain}`,
  );
  const names = distinctNames(texts, 'project');
  return new Map(tenants.map(({ id }, i) => [id, must(names[i], 'name')]));
}

export function projectsOf(identity: Identity, pool: string): { projects: ImportedProject[]; notes: string[] } {
  const all = [...identity.tenants].sort((a, b) => compareText(a.name, b.name) || compareText(a.domain, b.domain));
  const names = namesFor(all);
  const tenants = all.filter(({ enabled }) => enabled);
  const kept = new Set(tenants.map(({ id }) => id));
  const assignments = groupBy(identity.assignments.filter(makesMember), ({ scope }) => scope.project?.id);
  const projects = tenants.map((tenant): ImportedProject => {
    const members = membersOf(assignments.get(tenant.id) ?? []);
    const isListed = members.size > 0 && members.size <= LIMITS.usersPerProject;
    const spec = {
      pool,
      // At the top, a project's parent is its domain.
      ...(kept.has(tenant.parent_id) && { parent: names.get(tenant.parent_id) }),
      openstack: { project: tenant.id },
      ...(isListed && { users: Object.fromEntries([...members.values()].map((user) => [user, 1])) }),
    };
    return { name: must(names.get(tenant.id), 'name'), tenant, members, spec };
  });

  const disabled = all.filter(({ enabled }) => !enabled).map(({ name }) => name);
  const renamed = projects.flatMap(({ name, tenant }) => (name === tenant.name ? [] : [`${tenant.name} → ${name}`]));
  const users = new Map(identity.assignments.map(({ user }) => [user.id, user.name]));
  const byId = projects.flatMap(({ members }) =>
    [...members].flatMap(([id, name]) => (name === id && users.get(id) !== id ? [`${users.get(id)} → ${id}`] : [])),
  );
  const open = projects.filter(({ spec }) => !spec.users).map(({ name }) => name);
  const notes = [
    ...noteOn('Projects that are disabled, and left out', disabled),
    ...noteOn('Projects that are renamed', renamed),
    ...noteOn('Members who go by their ids', [...new Set(byId)]),
    ...noteOn('Projects that list no users, and so take anyone who has a token for them', open),
  ];
  return { projects, notes };
}
