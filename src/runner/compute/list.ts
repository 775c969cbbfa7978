import { compareText, own } from '../../model/records.ts';
import { type QueuedServer, queuedId } from '../../model/servers.ts';
import { AS_ASKED, filterUnbooted, passes } from './filters.ts';
import { timeOf } from './ids.ts';
import { type Ask, Fault, type Reply, type ServerPath, withJson } from './messages.ts';
import type { Nova } from './nova.ts';
import { bootedView, inSeconds, REQUEST_KEY, unbootedView, type View } from './views.ts';

type Order = (a: View, b: View) => number;

const SORT_FIELDS: Record<string, string> = {
  created_at: 'created',
  updated_at: 'updated',
  display_name: 'name',
  uuid: 'id',
};

/** None by a key that only Nova can sort by. Then its order stands, with the servers that wait ahead of its own. */
function orderOf(query: URLSearchParams): Order | undefined {
  const directions = query.getAll('sort_dir');
  const fields = [...query.getAll('sort_key'), 'created_at', 'uuid'].map((key) => own(SORT_FIELDS, key));
  if (fields.includes(undefined)) return undefined;
  const orders = fields.map((field = '', i): Order => {
    const sign = (directions[i] ?? directions[0]) === 'asc' ? 1 : -1;
    return (a, b) => sign * compareText(String(a[field]).toLowerCase(), String(b[field]).toLowerCase());
  });
  return (a, b) => orders.reduce((verdict, order) => verdict || order(a, b), 0);
}

/** A client that deletes as it pages names a server that is gone. Its id still says where it stood in the usual order. */
function after(marker: string | null, views: View[], query: URLSearchParams): View[] {
  if (marker === null) return views;
  const at = views.findIndex(({ id }) => id === marker);
  if (at >= 0) return views.slice(at + 1);
  const order = orderOf(query);
  if (!order || query.has('sort_key') || !queuedId.safeParse(marker).success)
    throw new Fault(400, `marker [${marker}] not found`);
  const gone = { id: marker, name: '', created: inSeconds(new Date(timeOf(marker)).toISOString()) };
  return views.filter((view) => order(view, gone) > 0);
}

/** Every page, or Nova's refusal. */
async function listAtNova(
  nova: Nova,
  ask: Ask,
  base: string,
  without: string[],
): Promise<{ reply: Reply; views: View[] }> {
  const url = new URL(`${base}/servers/detail${ask.url.search}`);
  for (const name of ['limit', 'marker', ...without]) url.searchParams.delete(name);
  for (const views: View[] = []; ; ) {
    const reply = await nova.pass({ ...ask, url });
    const page: { servers?: View[]; servers_links?: unknown } = reply.status === 200 ? JSON.parse(reply.body) : {};
    const last = page.servers?.at(-1);
    views.push(...(page.servers ?? []));
    if (!last || !page.servers_links) return { reply, views };
    url.searchParams.set('marker', last.id);
  }
}

/** Nova's list and the queue's as one. It is put in order whole, so that a server keeps its place in the pages as it boots. */
export async function listServers(
  nova: Nova,
  ask: Ask,
  path: ServerPath,
  queued: readonly QueuedServer[],
): Promise<Reply> {
  const { base } = path;
  const query = ask.url.searchParams;
  const limit = query.get('limit') ?? '0';
  if (!/^\d+$/.test(limit)) throw new Fault(400, 'Invalid input for query parameters limit.');
  const filtered = await listAtNova(nova, ask, base, []);
  const judgedHere = Object.keys(AS_ASKED).filter((name) => query.has(name));
  const { reply, views: wider } =
    judgedHere.length > 0 && filtered.reply.status === 200 ? await listAtNova(nova, ask, base, judgedHere) : filtered;
  if (reply.status !== 200) return reply;

  const viewer = { base, reply };
  const byId = new Map(queued.map((server) => [server.id, server]));
  const byNovaId = new Map(queued.map((server) => [server.novaId, server]));
  const matched = new Set(filtered.views.map(({ id }) => id));
  const atNova = wider.flatMap((view) => {
    const server = byNovaId.get(view.id);
    if (server) return passes(AS_ASKED, server, query) ? [bootedView(server, view, viewer)] : [];
    const isTry = byId.get(view.metadata?.[REQUEST_KEY] ?? '')?.tenantId === view.tenant_id;
    return matched.has(view.id) && !(isTry && view.tenant_id) ? [view] : [];
  });
  const unbooted = queued.filter(({ state }) => state === 'waiting' || state === 'failed');
  const views = [...filterUnbooted(unbooted, query).map((server) => unbootedView(server, viewer)), ...atNova];
  const order = orderOf(query);
  const left = after(query.get('marker'), order ? views.sort(order) : views, query);
  const page = left.slice(0, Number(limit) || undefined);

  const next = new URL(ask.url);
  next.searchParams.set('marker', page.at(-1)?.id ?? '');
  return withJson(reply, 200, {
    servers: path.id === 'detail' ? page : page.map(({ id, name, links }) => ({ id, name, links })),
    servers_links: page.length < left.length ? [{ rel: 'next', href: next.href }] : undefined,
  });
}
