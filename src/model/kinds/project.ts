import { z } from 'zod';
import * as field from '../fields.ts';
import { kubernetesAccess } from '../kubernetes.ts';
import { LIMITS } from '../limits.ts';
import { templateRights } from '../network.ts';
import { keystoneProject } from '../openstack.ts';
import { own } from '../records.ts';

/** As in Slurm, `parent` takes no share of its own, and draws on that of the project above. */
const shares = z.union([field.numeric(z.number().min(0).max(1e12)), z.literal('parent')], {
  error: ({ input }) => (input == null ? undefined : 'must be a number, or parent'),
});

export const projectSpec = z
  .strictObject({
    pool: field.name.optional(),
    parent: field.name.optional(),
    shares: shares.optional(),
    mode: z.enum(['dynamic', 'static', 'fcfs']).optional(),
    quota: field.resources.optional(),
    agents: z.array(field.name).max(LIMITS.agentsPerPool).optional(),
    kubernetes: kubernetesAccess.optional(),
    openstack: keystoneProject.optional(),
    maxLifetime: field.duration.optional(),
    users: field.recordOf(field.userName, shares, LIMITS.usersPerProject).optional(),
    templates: templateRights.optional(),
  })
  .superRefine(({ mode = 'dynamic', quota }, context) => {
    const hasQuota = Object.keys(quota ?? {}).length > 0;
    if (hasQuota === (mode !== 'dynamic')) return;
    const message = hasQuota
      ? 'a dynamic project has no quota; set mode to static or fcfs'
      : `is required in ${mode} mode`;
    context.addIssue({ code: 'custom', path: ['quota'], message });
  });

export type ProjectSpec = z.infer<typeof projectSpec>;

/** A project that lists no users takes anyone who was given a token for it. */
export const hasMember = (project: ProjectSpec, user: string): boolean =>
  Object.keys(project.users ?? {}).length === 0 || own(project.users, user) !== undefined;
