import { unescape as decodeSegment } from 'node:querystring';
import type { ApiRequest, ApiResponse } from '../../model/api.ts';
import { OidcVerifier } from '../access/oidc.ts';
import { CONTROLLERS_ONLY } from '../access/rights.ts';
import { authenticate } from '../access/tokens.ts';
import { Trees } from '../documents/items.ts';
import type { Services } from '../ports.ts';
import { sha256 } from '../storage/items.ts';
import { Catalogs } from '../templates/catalogs.ts';
import { type Call, Denied, forbidden, notFound, problemOf } from './call.ts';
import { toWire, type WireResponse } from './parts.ts';
import { CONTROLLER_ROUTES, OPEN_ROUTES, ROUTES } from './routes.ts';

function router<Handler>(
  routes: Record<string, Handler>,
): (request: ApiRequest) => { handler: Handler; params: Record<string, string> } | undefined {
  const compiled = Object.entries(routes).map(([route, handler]) => ({
    pattern: new RegExp(`^${route.replace(/:(\w+)/g, '(?<$1>[^/]{1,1000})')}$`),
    handler,
  }));
  return ({ method, path }) => {
    for (const { pattern, handler } of compiled) {
      const match = pattern.exec(`${method} ${path}`);
      if (match)
        return {
          handler,
          params: Object.fromEntries(
            Object.entries(match.groups ?? {}).map(([name, value]) => [name, decodeSegment(value)]),
          ),
        };
    }
    return undefined;
  };
}

const findOpenRoute = router(OPEN_ROUTES);
const findRoute = router(ROUTES);
const findControllerRoute = router(CONTROLLER_ROUTES);

/** The `api` function: finds the route, authenticates, and turns a denial into its answer. Faults are thrown. */
export class Api {
  readonly #trees = new Trees();
  readonly #catalogs = new Catalogs();
  readonly #oidc: OidcVerifier | undefined;

  constructor(private readonly services: Services) {
    this.#oidc = services.oidc && new OidcVerifier(services.oidc);
  }

  async answer(request: ApiRequest): Promise<WireResponse> {
    const response = await this.#route(request).catch((error: unknown) => {
      if (error instanceof Denied) return problemOf(error);
      throw error;
    });
    return toWire(response, Number(request.query.part) || 0);
  }

  async #route(request: ApiRequest): Promise<ApiResponse> {
    const { services } = this;
    const key = request.headers['idempotency-key'] ?? services.randomId();
    const shared = { services, trees: this.#trees, catalogs: this.#catalogs, request };
    const requestId = (caller: string): string => sha256(`${caller} ${request.method} ${key}`).slice(0, 22);

    const open = findOpenRoute(request);
    if (open) return open.handler({ ...shared, params: open.params, requestId: requestId('') });
    const route = findRoute(request);
    if (!route) throw notFound(`the route ${request.method} ${request.path}`);
    const { tokenId, principal } = await this.#identify(request);
    if (principal.role === 'controller' && !findControllerRoute(request)) throw forbidden(CONTROLLERS_ONLY);
    return route.handler({ ...shared, params: route.params, requestId: requestId(tokenId), principal, tokenId });
  }

  /** An ID token has dots, and an issued token has none. */
  async #identify({ headers, runnerOf: pool }: ApiRequest): Promise<Pick<Call, 'tokenId' | 'principal'>> {
    if (pool !== undefined) return { principal: { role: 'runner', pool, zone: '' }, tokenId: sha256(`hosted ${pool}`) };
    const token = /^bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
    if (this.#oidc && token?.includes('.')) {
      const principal = await this.#oidc.principalOf(this.services, token);
      return { principal, tokenId: sha256(JSON.stringify(principal)) };
    }
    const { sk, principal } = await authenticate(this.services, token);
    return { principal, tokenId: sk };
  }
}
