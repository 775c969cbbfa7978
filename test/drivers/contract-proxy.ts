import { once } from 'node:events';
import { createServer, request as send } from 'node:http';
import { buffer } from 'node:stream/consumers';

/**
 * An HTTP proxy on loopback that makes a real backend misbehave. `target` is `{port}` or `{socketPath}`, and with
 * `socketPath` as an option the proxy listens on a Unix socket too. A request is `{method, url, headers, body}`.
 */
export async function startProxy(target, { socketPath } = {}) {
  let meddlers = [];
  const proxy = {
    requests: [],
    /**
     * Until `heal`, requests go through `meddler(request, forward)`, the newest first. It gives an answer,
     * `{status, headers, body}`, or nothing, to drop the connection.
     */
    meddle(meddler) {
      meddlers = [meddler, ...meddlers];
    },
    heal() {
      meddlers = [];
    },
    /** Meddles with the next `times` requests that match. Returns a count of those so far. */
    strike(matches, meddler, times = Number.POSITIVE_INFINITY) {
      const struck = { count: 0 };
      proxy.meddle((request, forward) => {
        if (struck.count >= times || !matches(request)) return forward(request);
        struck.count++;
        return meddler(request, forward);
      });
      return struck;
    },
    /** Drops the connections that are open, those left hanging among them. */
    hangUp: () => server.closeAllConnections(),
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };

  const withoutFraming = ({ 'content-length': _, 'transfer-encoding': __, connection, ...headers } = {}) => headers;

  async function toBackend({ method, url, headers, body }) {
    const options = { host: '127.0.0.1', ...target, method, path: url, headers: withoutFraming(headers), agent: false };
    const [answer] = await once(send(options).end(body), 'response');
    return { status: answer.statusCode, headers: answer.headers, body: await buffer(answer) };
  }

  const through = ([first, ...rest]) => (first ? (request) => first(request, through(rest)) : toBackend);

  async function serve(incoming, outgoing) {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: await buffer(incoming) };
    proxy.requests.push(request);
    const answer = await through(meddlers)(request);
    if (answer) outgoing.writeHead(answer.status, withoutFraming(answer.headers)).end(answer.body);
    else outgoing.destroy();
  }

  const server = createServer((incoming, outgoing) => serve(incoming, outgoing).catch(() => outgoing.destroy()));
  await once(server.listen(socketPath ? { path: socketPath } : { host: '127.0.0.1', port: 0 }), 'listening');
  return Object.assign(proxy, socketPath ? { socketPath } : { port: server.address().port });
}

export const ANY = () => true;

/** What can become of a request. */
export const DROPPED = async () => undefined;
export const HANGS = () => new Promise(() => {});
export const ANSWER_LOST = async (request, forward) => void (await forward(request));
