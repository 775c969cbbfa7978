import { API_VERSION, type Document, ofKind } from '../../model/documents.ts';
import type { Entry } from './trace.ts';

// What a trace implies where no document says otherwise.

/** A trace's names may be any text, but a slash would run a project and a user together in an account's key. */
export const projectName = (name: string): string => name.replace(/[%/]/g, encodeURIComponent);

/** A pool of hosts with one cpu each. */
export function plainTopology(name: string, cpus: number): Document<'Topology'> {
  const resources = { cpu: 1 };
  const hosts = Array.from({ length: cpus }, (_, i) => ({ name: `h${i + 1}`, resources }));
  return { apiVersion: API_VERSION, kind: 'Topology', metadata: { name }, spec: { hosts } };
}

/** A project of one share for each that the trace names and the documents do not. */
export function undeclaredProjects(entries: readonly Entry[], documents: readonly Document[]): Document<'Project'>[] {
  const declared = new Set(ofKind(documents, 'Project').map(({ metadata }) => metadata.name));
  return [...new Set(entries.map(({ project }) => project))]
    .map(projectName)
    .filter((name) => !declared.has(name))
    .map((name) => ({ apiVersion: API_VERSION, kind: 'Project', metadata: { name }, spec: {} }));
}
