import pLimit from 'p-limit';
import { type Amounts, MINUTE, parseAmounts } from '../../model/quantity.ts';
import { ignoring } from '../../openstack/http.ts';
import type { OpenStackSession } from '../../openstack/session.ts';

/** In Nova's units: MiB for `ram` and `swap`, and GiB for the disks. */
export interface Size {
  vcpus: number;
  ram: number;
  disk: number;
  ephemeral?: number;
  swap?: number;
}

/** As an administrator sees it. */
export interface Server {
  id: string;
  name: string;
  status: string;
  tenant_id: string;
  user_id: string;
  created: string;
  metadata: Record<string, string>;
  flavor: Size;
  /** Empty where its root is a volume, which takes none of the host's disk. */
  image: { id: string } | '';
  addresses: Record<string, { addr: string; version: number; 'OS-EXT-IPS:type': string }[]>;
  fault?: { message: string };
  'OS-EXT-SRV-ATTR:host': string | null;
  'OS-EXT-STS:task_state': string | null;
  'OS-SRV-USG:launched_at': string | null;
}

export const amountsOf = ({ vcpus, ram, disk, ephemeral = 0, swap = 0 }: Size): Amounts =>
  parseAmounts({ cpu: vcpus, memory: `${ram}Mi`, disk: `${(disk + ephemeral) * 1024 + Number(swap)}Mi` });

const WHOLE_LIST_EVERY_MS = 5 * MINUTE;
/** For the clocks of Nova's machines, and for writes that commit late. */
const OVERLAP_MS = MINUTE;

/** Every server of the cloud. Between whole lists, it asks only for what has changed. */
export class Servers {
  #byId = new Map<string, Server>();
  /** When the last lists began: the whole one by our clock, and any by Nova's. */
  #listed: { wholeAt: number; at: number } | undefined;
  /** A refresh that has yet to begin, which serves all who ask meanwhile. */
  #next: Promise<void> | undefined;
  readonly #inTurn = pLimit(1);

  constructor(private readonly admin: OpenStackSession) {}

  get all(): Server[] {
    return [...this.#byId.values()];
  }

  refresh(): Promise<void> {
    this.#next ??= this.#inTurn(async () => {
      this.#next = undefined;
      const last = this.#listed && Date.now() < this.#listed.wholeAt + WHOLE_LIST_EVERY_MS ? this.#listed : undefined;
      const at = await this.admin.now();
      const query = { all_tenants: true, 'changes-since': last && new Date(last.at - OVERLAP_MS).toISOString() };
      const servers = await this.admin.list<Server>('compute', '/servers/detail', 'servers', { query });
      if (!last) this.#byId = new Map();
      for (const server of servers) {
        if (server.status === 'DELETED') this.#byId.delete(server.id);
        else this.#byId.set(server.id, server);
      }
      this.#listed = { wholeAt: last?.wholeAt ?? Date.now(), at };
    });
    return this.#next;
  }

  /** A list leaves out the cells that are down, so only Nova's word on this very server proves it gone. */
  async find(id: string): Promise<Server | undefined> {
    return (
      this.#byId.get(id) ??
      (await this.admin.call<{ server: Server }>('compute', `GET /servers/${id}`).catch(ignoring(404)))?.server
    );
  }

  /** It does nothing to a server that is gone, or in no state for it. */
  act<T>(id: string, path: string, body: object): Promise<T | undefined> {
    return this.admin.call<T>('compute', `POST /servers/${id}/${path}`, { body }).catch(ignoring(404, 409));
  }

  /** Where Nova keeps deleted servers for a while, a plain delete would leave the room taken. */
  async delete({ id, 'OS-EXT-STS:task_state': task }: Server): Promise<void> {
    if (task !== 'deleting') await this.act(id, 'action', { forceDelete: null });
    // One that Nova had yet to schedule goes without a trace in its changes.
    this.#byId.delete(id);
  }
}
