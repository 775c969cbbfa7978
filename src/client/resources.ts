import type { StoredResource } from '../model/api.ts';
import type { Changes, ChangesRequest, StatusRequest } from '../model/controllers.ts';
import { qualify } from '../model/resources.ts';
import type { Connection } from './connection.ts';

/** The two calls that a controller is made of. */
export class Resources {
  constructor(private readonly connection: Connection) {}

  /** Pass each answer's `cursor` to the next call. With none, every resource counts as changed. */
  changes(body: ChangesRequest = {}): Promise<Changes> {
    return this.connection.call({ method: 'POST', path: '/v1/changes', body });
  }

  /** Throws an `ApiError` with the code `conflict` if the resource has changed since it was read. */
  writeStatus(resource: StoredResource, change: Omit<StatusRequest, 'resourceVersion'>): Promise<StoredResource> {
    const { name, project, resourceVersion } = resource.metadata;
    return this.connection.call({
      method: 'PUT',
      path: `/v1/resources/${qualify(resource)}/${encodeURIComponent(name)}/status`,
      query: { project },
      body: { ...change, resourceVersion },
    });
  }
}
