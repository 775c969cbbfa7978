import type { CloudZone, Foreign } from '../model/openstack.ts';
import type { Connection } from './connection.ts';

/** For a runner with the openstack driver. */
export class Cloud {
  constructor(private readonly connection: Connection) {}

  zone(runner: string): Promise<CloudZone> {
    return this.connection.call({ method: 'GET', path: `/v1/runners/${runner}/cloud` });
  }

  /** Replaces what it last said. */
  async reportForeign(runner: string, foreign: Foreign[]): Promise<void> {
    await this.connection.call({ method: 'PUT', path: `/v1/runners/${runner}/foreign`, body: { foreign } });
  }
}
