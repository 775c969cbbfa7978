import { generateKeyPairSync } from 'node:crypto';
import { once, setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import ssh2, { type AuthContext, type Connection, type ParsedKey, type PublicKeyAuthContext } from 'ssh2';
import writeFileAtomic from 'write-file-atomic';
import { SECOND } from '../../model/quantity.ts';
import { messageOf } from '../../model/records.ts';
import { PASS } from '../../model/shell.ts';
import { forward, serveSession } from './channels.ts';
import { type Door, Doors, keysOf } from './doors.ts';

const LOGIN_WITHIN_MS = 30 * SECOND;
/** An agent offers each of its keys in turn. */
const MOST_TRIES = 24;
/** Connections from one address that have yet to log in. */
const MOST_STRANGERS = 32;
const MOST_CONNECTIONS = 512;
const MOST_CHANNELS = 64;

export interface Gateway {
  doors: Doors;
  close(): Promise<void>;
}

export interface GatewayOptions {
  address: string;
  port: number;
  /** Where it keeps its host key. */
  folder: string;
  say(message: string): void;
}

async function hostKeyIn(folder: string): Promise<string> {
  const path = join(folder, 'ssh-host-key');
  if (!existsSync(path)) {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFileAtomic(path, privateKey.export({ type: 'sec1', format: 'pem' }), { mode: 0o600 });
  }
  return readFile(path, 'utf8');
}

function parsed(key: string): ParsedKey {
  const result = ssh2.utils.parseKey(key);
  if (result instanceof Error) throw result;
  return result;
}

/** With no signature, the client only asks whether that key would do. */
function holdsKey(door: Door, { key, blob, signature, hashAlgo }: PublicKeyAuthContext): boolean {
  const known = keysOf(door.run).find((line) => line.endsWith(` ${key.data.toString('base64')}`));
  if (known === undefined) return false;
  const verifier = parsed(known);
  return !signature || (blob !== undefined && verifier.verify(blob, signature, hashAlgo) === true);
}

/** Calls back with the door that the client has proved its right to. The user's name is the instance's id. */
function authenticate(client: Connection, doors: Doors, onEntry: (door: Door) => void): void {
  let [tries, passes] = [0, 0];
  const mayEnter = async (door: Door, context: AuthContext): Promise<boolean> => {
    if (context.method === 'publickey') return holdsKey(door, context);
    // Each pass costs a call to the control plane.
    return (
      context.method === 'password' && PASS.test(context.password) && passes++ === 0 && door.admits(context.password)
    );
  };
  let admitted: Door | undefined;
  client.on('authentication', async (context) => {
    if (++tries > MOST_TRIES) return void client.end();
    const door = doors.to(context.username);
    admitted = door && (await mayEnter(door, context).catch(() => false)) ? door : undefined;
    // Passes are not on offer, or `ssh` would ask a member without a key for a password.
    return admitted ? context.accept() : context.reject(['publickey']);
  });
  client.once('ready', () => admitted && onEntry(admitted));
}

function serve(client: Connection, socket: Socket, doors: Doors, { run, shut }: Door): void {
  const left = new AbortController();
  setMaxListeners(0, left.signal, shut.signal);
  // The pause lets a session's last output and exit code through.
  const showOut = (): void => void setTimeout(() => socket.destroy(), SECOND).unref();
  shut.signal.addEventListener('abort', showOut, { signal: left.signal });
  if (shut.signal.aborted) showOut();
  socket.once('close', () => left.abort());
  const door = (): Door | undefined => (shut.signal.aborted ? undefined : doors.to(run.instance));

  let channels = 0;
  const count = (channel: NodeJS.EventEmitter): void => {
    channels++;
    channel.once('close', () => channels--);
  };
  client.on('session', (accept, reject) => {
    if (channels >= MOST_CHANNELS) return reject();
    const session = accept();
    count(session);
    serveSession(session, door, left.signal);
  });
  client.on('tcpip', (accept, reject, request) => {
    const channel = channels < MOST_CHANNELS ? forward(door(), request, accept) : undefined;
    return channel ? count(channel) : reject();
  });
}

/** Serves SSH for the instances of this machine. A login is to one instance, and never to the host. */
export async function openGateway({ address, port, folder, say }: GatewayOptions): Promise<Gateway> {
  const key = await hostKeyIn(folder);
  const server = createServer({ noDelay: true });
  server.maxConnections = MOST_CONNECTIONS;
  await once(server.listen(port, address), 'listening').catch((error: unknown) => {
    throw new Error(`cannot serve shells at ${address}, port ${port}: ${messageOf(error)}`);
  });
  const hostKey = `${parsed(key).type} ${parsed(key).getPublicSSH().toString('base64')}`;
  const doors = new Doors({ address, port: (server.address() as AddressInfo).port, hostKey });
  const sockets = new Set<Socket>();
  const strangers = new Set<Socket>();

  server.on('connection', (socket) => {
    const from = socket.remoteAddress;
    if ([...strangers].filter(({ remoteAddress }) => remoteAddress === from).length >= MOST_STRANGERS)
      return void socket.destroy();
    const deadline = setTimeout(() => socket.destroy(), LOGIN_WITHIN_MS).unref();
    for (const set of [sockets, strangers]) {
      set.add(socket);
      socket.once('close', () => set.delete(socket));
    }
    const ssh = new ssh2.Server({ hostKeys: [key], ident: 'fairslice', algorithms: { compress: ['none'] } });
    ssh.on('connection', (client) => {
      client.on('error', () => socket.destroy());
      authenticate(client, doors, (door) => {
        clearTimeout(deadline);
        strangers.delete(socket);
        say(`${from} entered ${door.run.project}/${door.run.slice}, ${door.run.group}[${door.run.index}]`);
        serve(client, socket, doors, door);
      });
    });
    ssh.injectSocket(socket);
  });

  return {
    doors,
    async close() {
      for (const socket of sockets) socket.destroy();
      await once(server.close(), 'close');
    },
  };
}
