import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { ApiError, Unreachable } from '../../client/connection.ts';
import { systemClock } from '../../model/clock.ts';
import { SECOND } from '../../model/quantity.ts';
import { messageOf } from '../../model/records.ts';
import type { Credentials } from '../../openstack/credentials.ts';
import { OpenStackError } from '../../openstack/http.ts';
import { OpenStackSession } from '../../openstack/session.ts';
import { Keystone } from './keystone.ts';
import { type Ask, Fault, type Reply } from './messages.ts';
import { Nova } from './nova.ts';
import { type Post, Queues } from './queues.ts';
import { Router } from './router.ts';
import { type Foreign, findStrays } from './strays.ts';

export interface EndpointOptions {
  host: string;
  port: number;
  tls?: { cert: string; key: string };
  credentials: Credentials;
  say(message: string): void;
}

export interface ComputeEndpoint {
  port: number;
  /** Queues servers in a runner's pool, and reports those that went around the queue, until `stop` aborts. */
  serve(post: Post, foreign: () => Promise<Foreign[]>, stop: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

/** Nine times what Nova takes by default. */
const REQUEST_BYTES = 2 ** 20;
const STRAYS_EVERY_MS = 30 * SECOND;

async function read(request: IncomingMessage, scheme: string): Promise<Ask> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes <= REQUEST_BYTES) chunks.push(chunk);
  }
  if (bytes > REQUEST_BYTES) throw new Fault(413, 'Request is too large.');
  const { method = 'GET', url = '', headers } = request;
  const origin = `${headers['x-forwarded-proto'] === 'https' ? 'https' : scheme}://${headers.host}`;
  if (!url.startsWith('/') || !URL.canParse(origin)) throw new Fault(400, 'Malformed request URL');
  return { method, url: new URL(new URL(origin).origin + url), headers, body: Buffer.concat(chunks).toString() };
}

/** The cause of a fault of ours is for the operator's log, and not for the client. */
function replyTo(error: unknown, say: EndpointOptions['say']): Reply {
  if (error instanceof Fault) return error.reply;
  say(`the compute endpoint could not answer: ${messageOf(error)}`);
  if (error instanceof Unreachable || error instanceof ApiError)
    return new Fault(503, 'The queue cannot be reached; try again later.').reply;
  if (error instanceof OpenStackError)
    return new Fault(503, 'Keystone or Nova cannot be reached; try again later.').reply;
  return new Fault(500, "Unexpected error; the runner's log has the cause.").reply;
}

/** Serves Nova's API, with the queue behind it. */
export async function openEndpoint({ host, port, tls, credentials, say }: EndpointOptions): Promise<ComputeEndpoint> {
  const admin = new OpenStackSession(credentials);
  const keystone = new Keystone(admin);
  const queues = new Queues(keystone);
  const router = new Router({ admin, keystone, nova: new Nova(admin) }, queues);
  const handle = (request: IncomingMessage, response: ServerResponse): void => {
    read(request, tls ? 'https' : 'http')
      .then((ask) => router.answer(ask))
      .catch((error: unknown) => replyTo(error, say))
      .then(({ status, headers, body }) => response.writeHead(status, headers).end(body))
      .catch(() => response.destroy());
  };
  const server = (tls ? createTlsServer(tls, handle) : createServer(handle)).listen(port, host).unref();
  await once(server, 'listening').catch((error: unknown) => {
    throw new Error(`cannot serve the compute endpoint at ${host}, port ${port}: ${messageOf(error)}`);
  });

  async function reportStrays(post: Post, foreign: () => Promise<Foreign[]>): Promise<void> {
    const own = (await queues.all()).filter((queue) => queue.post === post);
    if (own.length > 0) await post.client.reportStrays(post.runner, await findStrays(keystone, own, await foreign()));
  }

  return {
    port: (server.address() as AddressInfo).port,
    async serve(post, foreign, stop) {
      queues.add(post);
      for (let fault: string | undefined; !stop.aborted; await systemClock.sleep(STRAYS_EVERY_MS, stop)) {
        const found = await reportStrays(post, foreign).then(() => undefined, messageOf);
        if (found && found !== fault) say(`could not look for servers that went around the queue: ${found}`);
        fault = found;
      }
      queues.remove(post);
    },
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
