import { SUBMITTED } from '../../core/scheduler/queue/causes.ts';
import type { ApiResponse, DocumentStatus, Page, SliceStatus, Stored } from '../../model/api.ts';
import { type Kind, kindEntry } from '../../model/documents.ts';
import * as field from '../../model/fields.ts';
import { formatInstant } from '../../model/quantity.ts';
import { ownerName, projectOf, reaches, requireReader } from '../access/rights.ts';
import { badRequest, type Call, checked, notFound, ok } from '../api/call.ts';
import { readJoined } from '../ledger/copies.ts';
import type { Store } from '../ports.ts';
import { queryAll } from '../storage/items.ts';
import { unpack } from '../storage/packed.ts';
import {
  type DocumentItem,
  documentKey,
  inForce,
  isPending,
  partitionFor,
  sliceIsOver,
  toDocument,
  type Version,
  wasRejected,
} from './items.ts';

const PAGE_ITEMS = 500;
const PAGE_CHARACTERS = 1_500_000;

/** The version that readers see. A slice stays readable when it is over. */
export function shown(item: DocumentItem): Version | undefined {
  const isNew = item.action === 'create' && isPending(item);
  return inForce(item) ?? (item.kind === 'Slice' || isNew ? item.proposed : undefined);
}

export async function sliceStatus(store: Store, item: DocumentItem): Promise<SliceStatus> {
  if (item.status) return unpack<SliceStatus>(store, item.status);
  const at = formatInstant(item.createdAt);
  const queued: SliceStatus = {
    phase: 'Queued',
    reason: SUBMITTED,
    attempt: 1,
    reached: { Queued: at },
    instances: [],
  };
  return wasRejected(item) && item.refusal
    ? { ...queued, phase: 'Rejected', reason: item.refusal, reached: { Queued: at, Rejected: at } }
    : queued;
}

async function view({ services: { store }, principal }: Call, item: DocumentItem, version: Version): Promise<Stored> {
  const document = await toDocument(store, item, version);
  const projected =
    item.kind === 'Slice'
      ? await sliceStatus(store, item)
      : item.status && (await unpack<DocumentStatus>(store, item.status));
  const joined = item.kind === 'Topology' ? await readJoined(store, item.name) : [];
  const status = {
    ...projected,
    joined: joined.length > 0 ? joined.map(({ zone, host }) => ({ zone, host })) : undefined,
    tickets:
      item.tickets && item.owner === ownerName(principal) ? await unpack<string[]>(store, item.tickets) : undefined,
    offeredTo: sliceIsOver(item) ? undefined : item.offeredTo,
    refused: wasRejected(item) ? undefined : item.refusal,
    pending: isPending(item) || undefined,
  };
  const metadata = {
    ...document.metadata,
    uid: item.uid,
    generation: version.generation,
    createdAt: formatInstant(item.createdAt),
  };
  return { ...document, metadata, status } as Stored;
}

/** The partitions in which the caller looks for a kind. An operator who names no project looks in all. */
async function projectsInView({ services, principal, request }: Call, kind: Kind): Promise<(string | undefined)[]> {
  const scoped = kindEntry(kind).scope === 'project';
  const project = scoped
    ? (checked(field.name.optional(), request.query.project, 'project') ?? projectOf(principal))
    : undefined;
  requireReader(principal, kind, project);
  if (!scoped || project !== undefined) return [project];
  return (await queryAll<DocumentItem>(services.store, 'documents', partitionFor('Project'))).map(({ name }) => name);
}

/** The document that the route names, if the caller may read it. `alsoIf` admits one that is deleted. */
export async function findDocument(
  call: Call,
  kind: Kind,
  alsoIf?: (item: DocumentItem) => boolean,
): Promise<DocumentItem> {
  const name = checked(field.name, call.params.name, 'name');
  const projects = await projectsInView(call, kind);
  if (kind === 'Project') requireReader(call.principal, kind, name);
  const items = await call.services.store.getMany<DocumentItem>(
    'documents',
    projects.map((project) => documentKey({ kind, name, project })),
  );
  const [found, ...others] = items.flatMap((item) => (item && (shown(item) || alsoIf?.(item)) ? [item] : []));
  if (!found) throw notFound(`${kind.toLowerCase()} ${name}`);
  if (others.length === 0) return found;
  throw badRequest(
    `${name} is in several projects (${[found, ...others].map(({ project }) => project).join(', ')}); name one with --project`,
  );
}

export async function getDocument(call: Call, kind: Kind): Promise<ApiResponse> {
  const item = await findDocument(call, kind);
  return ok(await view(call, item, shown(item) ?? item.proposed));
}

export async function listDocuments(call: Call, kind: Kind): Promise<ApiResponse> {
  const [fromProject = '', fromName] =
    checked(field.text.optional(), call.request.query.after, 'after')?.split('/') ?? [];
  const projects = await projectsInView(call, kind);
  const page: Page<Stored> = { items: [] };
  let characters = 0;
  for (const project of projects.slice(Math.max(0, projects.indexOf(fromProject)))) {
    let after = (project ?? '') === fromProject && fromName ? fromName.slice(0, 255) : undefined;
    do {
      const { items, next } = await call.services.store.query<DocumentItem>('documents', partitionFor(kind, project), {
        after,
        limit: PAGE_ITEMS,
      });
      for (const item of items) {
        const version = shown(item);
        if (!version || (kind === 'Project' && !reaches(call.principal, item.name))) continue;
        const document = await view(call, item, version);
        page.items.push(document);
        characters += JSON.stringify(document).length;
        if (page.items.length >= PAGE_ITEMS || characters >= PAGE_CHARACTERS)
          return ok({ ...page, next: `${project ?? ''}/${item.name}` });
      }
      after = next;
    } while (after !== undefined);
  }
  return ok(page);
}
