import type { ChangeResult } from '../model/api.ts';
import type { ConsentRequest, Funding, ReleaseRequest } from '../model/leases.ts';
import type { Scope } from './client.ts';
import type { Connection } from './connection.ts';

/** The project that pays. A manager's token implies it. */
export interface AsFunder {
  funder?: string;
}

/** Giving a slice's lease back, handing it on, and paying for another project's. */
export class Leases {
  constructor(private readonly connection: Connection) {}

  release(name: string, { project, keep }: Scope & ReleaseRequest = {}): Promise<ChangeResult> {
    return this.#change(name, 'release', project, { keep });
  }

  /** Offers a slice to a user of its project or, with no user, withdraws the offer. */
  handOver(name: string, to: string | undefined, { project }: Scope = {}): Promise<ChangeResult> {
    return this.#change(name, 'hand-over', project, { to });
  }

  takeOver(name: string, { project }: Scope = {}): Promise<ChangeResult> {
    return this.#change(name, 'take-over', project, {});
  }

  /** The slices of other projects that ask the funder to pay a part. */
  funding({ funder }: AsFunder = {}): Promise<Funding> {
    return this.connection.call({ method: 'GET', path: '/v1/funding', query: { funder } });
  }

  /** Agrees to the `terms` that `funding` lists, or refuses them. */
  fund(project: string, name: string, { funder, ...body }: AsFunder & ConsentRequest): Promise<ChangeResult> {
    const path = `/v1/funding/${encodeURIComponent(project)}/${encodeURIComponent(name)}`;
    return this.connection.call({ method: 'POST', path, query: { funder }, body });
  }

  #change(name: string, verb: string, project: string | undefined, body: object): Promise<ChangeResult> {
    const path = `/v1/slices/${encodeURIComponent(name)}/${verb}`;
    return this.connection.call({ method: 'POST', path, query: { project }, body });
  }
}
