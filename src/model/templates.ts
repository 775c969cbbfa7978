import { z } from 'zod';
import type { TemplateSpec, VariableEdits, VariablesSpec } from './kinds/template.ts';
import { LIMITS } from './limits.ts';
import type { TemplateRights } from './network.ts';
import type { Reason } from './problems.ts';
import type { Published } from './published.ts';

// What templates are expanded from, and how a runner keeps its copy of that. docs/templates.md gives the protocol.

/** `web` for an operator's document, and `physics/web` for a project's. */
export const sourceId = ({ name, project }: { name: string; project?: string }): string =>
  project === undefined ? name : `${project}/${name}`;

export interface Template {
  id: string;
  project?: string;
  spec: TemplateSpec;
}

export interface VariableSet extends Omit<VariablesSpec, 'pool'> {
  id: string;
  project?: string;
}

export interface HostFacts {
  address: string;
  hostname: string;
  ip?: string;
  /** Its name in OVN. */
  chassis: string;
}

/** An instance that has a place on a host. */
export interface Backend extends Pick<Published, 'address' | 'port' | 'ports'> {
  group: string;
  host: string;
  ready: boolean;
  active: boolean;
}

export interface TemplateProblem extends Reason {
  template: string;
  host?: string;
  variable?: string;
}

export type Rendered = { path: string; content: string } | { vips: Record<string, string[]> } | { match: string };

export interface Rendering {
  templates: Record<string, Rendered>;
  problems: TemplateProblem[];
}

export interface ServedHost extends HostFacts {
  /** Whether this runner starts its instances, and so keeps its files. */
  files: boolean;
}

/** A Variables document without its values: those of version `base`, with `edits` on top. */
export interface VariablesHead {
  zone: string;
  base: string;
  edits?: VariableEdits;
}

export interface VariablesBody extends VariableSet {
  base: string;
}

/** The present state of one thing that changed. With no `value`, it is gone or no concern of this runner's. */
export type SourceChange =
  | { type: 'template'; id: string; value?: Template }
  | { type: 'variables'; id: string; value?: VariablesHead }
  | { type: 'project'; id: string; value?: TemplateRights }
  | { type: 'slice'; id: string; value?: Backend[] }
  | { type: 'hosts'; id: ''; value?: ServedHost[] };

export interface SourceChanges {
  /** Every change up to this version of the catalog is here. */
  version: number;
  /** It lists all that there is, and not what changed. */
  whole: boolean;
  items: SourceChange[];
  next?: string;
}

const id = z.string().max(2 * LIMITS.nameLength + 1);

export const changesRequest = z.object({
  /** The version that the runner has. With none, it is sent everything. */
  since: z.number().int().min(0).optional(),
  /** It writes to OVN, and so needs all of its zone's hosts, and all templates. */
  ovn: z.boolean().optional(),
  after: z.string().max(LIMITS.addressLength).optional(),
});

export type ChangesRequest = z.infer<typeof changesRequest>;

export const VARIABLES_PER_CALL = 200;
export const variablesRequest = z.object({ ids: z.array(id).max(VARIABLES_PER_CALL) });

export const MOST_OUTPUT_PROBLEMS = 200;

/** What a runner could not write or reload: the whole present list. */
export const outputProblems = z
  .array(
    z.object({
      template: id,
      host: z.string().max(LIMITS.textLength).optional(),
      code: z.string().max(64),
      message: z.string().transform((text) => text.slice(0, 512)),
    }),
  )
  .max(MOST_OUTPUT_PROBLEMS);
