import type {
  BootAnswer,
  BootRequest,
  QueuedServer,
  ServerQueue,
  ServerRequest,
  StrayReport,
} from '../model/servers.ts';
import type { Connection } from './connection.ts';

const serversOf = (runner: string, project: string): string =>
  `/v1/runners/${runner}/queues/${encodeURIComponent(project)}/servers`;

/** What a runner's compute endpoint asks of the control plane. */
export class Servers {
  constructor(private readonly connection: Connection) {}

  queues(runner: string): Promise<ServerQueue[]> {
    return this.connection.pages(`/v1/runners/${runner}/queues`);
  }

  /** With an id, at most that one. */
  list(runner: string, project: string, id?: string): Promise<QueuedServer[]> {
    return this.connection.pages(serversOf(runner, project), { id });
  }

  async create(runner: string, project: string, id: string, body: ServerRequest): Promise<void> {
    await this.connection.call({ method: 'PUT', path: `${serversOf(runner, project)}/${id}`, body });
  }

  async delete(runner: string, project: string, id: string): Promise<void> {
    await this.connection.call({ method: 'DELETE', path: `${serversOf(runner, project)}/${id}` });
  }

  request(runner: string, body: BootRequest): Promise<BootAnswer> {
    return this.connection.call({ method: 'POST', path: `/v1/runners/${runner}/requests`, body });
  }

  async reportStrays(runner: string, body: StrayReport): Promise<void> {
    await this.connection.call({ method: 'PUT', path: `/v1/runners/${runner}/strays`, body });
  }
}
