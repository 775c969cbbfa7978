import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import type { Listener } from '../model/way-in.ts';

type Protocol = Listener['protocol'];

async function freePort(protocol: Protocol): Promise<number> {
  const socket = protocol === 'tcp' ? createServer().listen(0, '127.0.0.1') : createSocket('udp4').bind(0, '127.0.0.1');
  await once(socket, 'listening');
  const { port } = socket.address() as AddressInfo;
  await once(socket.close(), 'close');
  return port;
}

/** The ports that instances on this machine were given. One that an instance has not bound yet still looks free. */
export class Ports {
  readonly #held = new Map<string, number[]>();

  async choose(instance: string, protocol: Protocol): Promise<number> {
    for (;;) {
      const port = await freePort(protocol);
      if ([...this.#held.values()].some((ports) => ports.includes(port))) continue;
      this.hold(instance, [...(this.#held.get(instance) ?? []), port]);
      return port;
    }
  }

  hold(instance: string, ports: number[]): void {
    this.#held.set(instance, ports);
  }

  release(instance: string): void {
    this.#held.delete(instance);
  }
}
