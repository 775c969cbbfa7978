import { listChoices } from '../model/problems.ts';
import { MINUTE } from '../model/quantity.ts';
import type { Auth, Credentials } from './credentials.ts';
import { type Answer, exchange, ignoring, OpenStackError } from './http.ts';

/** By their types in the catalog. `root` is the version that an endpoint may leave out. */
const SERVICES = {
  identity: { name: 'Keystone', root: '/v3', microversion: undefined },
  compute: { name: 'Nova', root: '', microversion: '2.74' },
  placement: { name: 'Placement', root: '', microversion: '1.20' },
  image: { name: 'Glance', root: '/v2', microversion: undefined },
  network: { name: 'Neutron', root: '/v2.0', microversion: undefined },
};

export type Service = keyof typeof SERVICES;
export type Query = Record<string, string | number | boolean | undefined>;

export interface CallOptions {
  query?: Query;
  body?: unknown;
  headers?: Record<string, string>;
  microversion?: string;
  /** Someone else's, in place of the session's own. */
  token?: string;
}

interface Owned {
  id: string;
  name: string;
  domain: { id: string; name: string };
}

/** What Keystone says of a token. */
export interface TokenInfo {
  user: Owned;
  project?: Owned;
  roles?: { id: string; name: string }[];
  issued_at: string;
  expires_at: string;
  catalog?: { type: string; endpoints: { interface: string; region_id?: string; url: string }[] }[];
}

export interface Login extends TokenInfo {
  token: string;
  renewAt: number;
  /** Keystone's clock, less ours. */
  offsetMs: number;
}

type Page = Record<string, unknown> & { next?: string; links?: { next?: string | null } };

const RENEW_BEFORE_MS = 5 * MINUTE;

function withRoot(service: Service, url: string): string {
  const { root } = SERVICES[service];
  const base = url.replace(/\/+$/, '');
  return base.endsWith(root) ? base : base + root;
}

/** Nova and Neutron, Glance, and Keystone each link the next page in a way of their own. */
function nextOf(page: Page, key: string): string | undefined {
  const links = page[`${key}_links`] as { rel: string; href: string }[] | undefined;
  return links?.find(({ rel }) => rel === 'next')?.href ?? page.next ?? page.links?.next ?? undefined;
}

/** One user's dealings with one region of a cloud. It logs in when first used, and again as its token runs out. */
export class OpenStackSession {
  #login: Promise<Login> | undefined;

  constructor(readonly credentials: Credentials) {}

  /** The same cloud, as another user or in another project. */
  as(auth: Auth): OpenStackSession {
    return new OpenStackSession({ ...this.credentials, auth });
  }

  async login(): Promise<Login> {
    const known = this.#login;
    const login = await known;
    return login && Date.now() < login.renewAt ? login : this.#renew(known);
  }

  /** By the cloud's clock. */
  async now(): Promise<number> {
    const { offsetMs } = await this.login();
    return Date.now() + offsetMs;
  }

  /** Without a slash at its end. */
  async endpoint(service: Service): Promise<string> {
    const { authUrl, region, interface: face = 'public', endpoints } = this.credentials;
    const given = endpoints?.[service] ?? (service === 'identity' ? authUrl : undefined);
    if (given) return withRoot(service, given);
    const { catalog = [] } = await this.login();
    const all = catalog.filter(({ type }) => type === service).flatMap(({ endpoints }) => endpoints);
    const [found, ...others] = all.filter((each) => each.interface === face && (!region || each.region_id === region));
    const known = listChoices(all.map((each) => `${each.interface} in ${each.region_id}`));
    if (!found)
      throw new Error(`the catalog has no ${face} ${service} endpoint in ${region ?? 'any region'} (${known})`);
    if (others.some((each) => each.region_id !== found.region_id))
      throw new Error(`the cloud has several regions: set region_name or OS_REGION_NAME (${known})`);
    return withRoot(service, found.url);
  }

  /** Such as `call('image', 'GET /images')`. The path has no version, and users' text in it must be encoded. */
  async call<T = unknown>(service: Service, request: string, options: CallOptions = {}): Promise<T> {
    return (await this.send<T>(service, request, options)).body;
  }

  /** The same, with the answer's headers. */
  async send<T>(service: Service, request: string, options: CallOptions = {}): Promise<Answer<T>> {
    const { query = {}, body, microversion = SERVICES[service].microversion } = options;
    const [method = '', path = ''] = request.split(' ');
    const url = new URL((await this.endpoint(service)) + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const headers = {
      ...(microversion && { 'openstack-api-version': `${service} ${microversion}` }),
      ...options.headers,
    };
    const sendWith = (token: string): Promise<Answer<T>> =>
      exchange(SERVICES[service].name, url, {
        method,
        body,
        headers: { ...headers, 'x-auth-token': token },
        tls: this.credentials.tls,
      });
    if (options.token !== undefined) return sendWith(options.token);
    const { token } = await this.login();
    const used = this.#login;
    // A token can be revoked before its time.
    return (await sendWith(token).catch(ignoring(401))) ?? sendWith((await this.#renew(used)).token);
  }

  /** What is under `key` on every page. It throws rather than give some of them. */
  async list<T>(service: Service, path: string, key: string, options: CallOptions = {}): Promise<T[]> {
    const items: T[] = [];
    for (let { query } = options; ; ) {
      const page = await this.call<Page | undefined>(service, `GET ${path}`, { ...options, query });
      const found = page?.[key];
      if (!page || !Array.isArray(found)) throw new OpenStackError(0, `${SERVICES[service].name}: no list of ${key}`);
      if (page.truncated) throw new Error(`Keystone cut its list of ${key} short; raise its list_limit`);
      items.push(...found);
      const next = nextOf(page, key);
      if (!next || found.length === 0) return items;
      // Behind a proxy, a link may name a host that is not ours to call, so only its query is taken.
      query = { ...query, ...Object.fromEntries(new URLSearchParams(next.slice(next.indexOf('?')))) };
    }
  }

  /** Callers who find the same login stale share one new one. */
  #renew(stale: Promise<Login> | undefined): Promise<Login> {
    if (this.#login && this.#login !== stale) return this.#login;
    this.#login = this.#authenticate().catch((error: unknown) => {
      this.#login = undefined;
      throw error;
    });
    return this.#login;
  }

  async #authenticate(): Promise<Login> {
    const { auth, tls } = this.credentials;
    const url = new URL(`${await this.endpoint('identity')}/auth/tokens`);
    const request = { method: 'POST', body: { auth }, tls };
    const { headers, body } = await exchange<{ token?: TokenInfo } | undefined>('Keystone', url, request);
    const token = headers['x-subject-token'];
    if (!body?.token || typeof token !== 'string') throw new OpenStackError(0, `Keystone: ${url} gave no token`);
    // Keystone's clock need not agree with ours.
    const lifeMs = Date.parse(body.token.expires_at) - Date.parse(body.token.issued_at);
    const offsetMs = Date.parse(body.token.issued_at) - Date.now();
    return { ...body.token, token, offsetMs, renewAt: Date.now() + Math.max(lifeMs / 2, lifeMs - RENEW_BEFORE_MS) };
  }
}
