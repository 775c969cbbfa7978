import type { IncomingHttpHeaders } from 'node:http';
import { unescape as decode } from 'node:querystring';

/** A client's request. */
export interface Ask {
  method: string;
  /** As the client knows the endpoint, so that links lead back to it. */
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

const FAULT_NAMES: Record<number, string> = {
  400: 'badRequest',
  401: 'unauthorized',
  403: 'forbidden',
  404: 'itemNotFound',
  409: 'conflictingRequest',
  413: 'overLimit',
  503: 'serviceUnavailable',
};

export const withJson = ({ headers }: Pick<Reply, 'headers'>, status: number, body: unknown): Reply => ({
  status,
  headers: { ...headers, 'content-type': 'application/json' },
  body: JSON.stringify(body),
});

/** A refusal of ours, which goes out in the form of Nova's. */
export class Fault extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  get reply(): Reply {
    const { status: code, message } = this;
    return withJson({ headers: {} }, code, { [FAULT_NAMES[code] ?? 'computeFault']: { code, message } });
  }
}

/** Python reads more than JSON, and what cannot be read here must not be passed on unread. */
export function jsonOf({ body }: Ask): unknown {
  try {
    return JSON.parse(body);
  } catch {
    throw new Fault(400, 'Malformed request body');
  }
}

/** Whether Nova answered at this minor version of its API, or a later one. */
export const speaks = ({ headers }: Reply, minor: number): boolean =>
  Number(microversionOf(headers).split('.')[1]) >= minor;

export const microversionOf = (headers: IncomingHttpHeaders): string =>
  String(headers['x-openstack-nova-api-version'] ?? '2.1');

/** A path under `/servers`. */
export interface ServerPath {
  /** The URL that `/servers` hangs from. */
  base: string;
  /** A server's id, or `detail`. */
  id?: string;
  rest: string;
}

/** `os-volumes_boot` is an old name of `servers`. The version and the project's id may each be left out. */
const SERVERS =
  /^(?<base>(?:\/v\d[\d.]*)?(?:\/[0-9a-f-]+)?)\/(?:servers|os-volumes_boot)(?:\/(?<id>[^/]+?)(?<rest>\/.*?)?)?(?:\.json)?\/?$/;

/** Reads a path as Nova would, and refuses one that Nova, or a proxy before it, might read otherwise. */
export function serverPathOf(url: URL): ServerPath | undefined {
  const path = decode(url.pathname).replace(/\/+/g, '/');
  if (/[\p{Cc}\u2028\u2029]|\/\.\.?(\/|$)/u.test(path) || url.searchParams.has('_method'))
    throw new Fault(400, 'Malformed request URL');
  const { base, id, rest = '' } = SERVERS.exec(path)?.groups ?? {};
  return base === undefined ? undefined : { base: url.origin + base, id, rest };
}
