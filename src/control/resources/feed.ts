import type { ResourceName } from '../../model/controllers.ts';
import { isResourceKind } from '../../model/resources.ts';
import { type DocumentItem, resourceVersionOf } from '../documents/items.ts';
import type { Key, Services, Store } from '../ports.ts';
import { type Packed, pack, unpack } from '../storage/packed.ts';

// One item names the resources that changed last, each once. Every write to a resource marks it due, and `services`
// notes it here before clearing that mark. So no change goes unnoted, and whoever reads the name finds the change.

/** A watcher that falls further behind than this reads everything again. */
export const REMEMBERED = 256;

export interface Noted extends ResourceName {
  version: string;
  seq: number;
}

export interface Feed {
  /** Tells this stack's numbers from those of the one that it was restored from. */
  id?: string;
  seq: number;
  /** The last number that is no longer in `recent`. */
  forgotten: number;
  recent?: Packed;
}

const FEED: Key = { pk: 'feed', sk: 'resources' };

export const readFeed = async (store: Store): Promise<Feed> =>
  (await store.get<Feed & Key>('documents', FEED)) ?? { seq: 0, forgotten: 0 };

export const notedIn = async (store: Store, { recent }: Feed): Promise<Noted[]> =>
  recent ? unpack<Noted[]>(store, recent) : [];

const nameOf = ({ kind, project, name }: ResourceName): string => `${kind} ${project} ${name}`;

async function tryToNote(services: Services, changed: readonly Omit<Noted, 'seq'>[]): Promise<boolean> {
  const { store } = services;
  const feed = await readFeed(store);
  const noted = new Map((await notedIn(store, feed)).map((each) => [nameOf(each), each]));
  let { seq } = feed;
  for (const change of changed) {
    if (noted.get(nameOf(change))?.version === change.version) continue;
    noted.delete(nameOf(change));
    noted.set(nameOf(change), { ...change, seq: ++seq });
  }
  if (seq === feed.seq) return true;
  const all = [...noted.values()];
  const next = {
    ...FEED,
    id: feed.id ?? services.randomId(),
    seq,
    forgotten: all.at(-REMEMBERED - 1)?.seq ?? feed.forgotten,
    recent: await pack(services, all.slice(-REMEMBERED), { table: 'documents', ...FEED }),
  };
  return store.put<Feed & Key>('documents', next, { seq: feed.seq || undefined });
}

/** Tells watchers of the resources among `items`. */
export async function noteChanges(services: Services, items: readonly DocumentItem[]): Promise<void> {
  const changed = items.flatMap((item) =>
    item.project !== undefined && isResourceKind(item.kind)
      ? [{ kind: item.kind, project: item.project, name: item.name, version: resourceVersionOf(item) }]
      : [],
  );
  for (let isNoted = changed.length === 0; !isNoted; ) isNoted = await tryToNote(services, changed);
}
