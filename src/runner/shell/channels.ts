import { connect } from 'node:net';
import type { Writable } from 'node:stream';
import type { AcceptConnection, ServerChannel, Session as SshSession, TcpipRequestInfo } from 'ssh2';
import type { Session, SessionRequest, WindowSize } from '../../drivers/session.ts';
import { messageOf, own } from '../../model/records.ts';
import { NO_EXIT_CODE } from '../../model/shell.ts';
import type { Door } from './doors.ts';

const ignore = (): void => {};

/** Some clients send zeros, where they have no window. */
const sizeOf = ({ rows, cols }: WindowSize): WindowSize => ({
  rows: Math.min(rows, 9999) || 24,
  cols: Math.min(cols, 9999) || 80,
});

/** ssh2 would loop for ever on packets of no size. */
function take(accept: AcceptConnection<ServerChannel>): ServerChannel | undefined {
  const channel: ServerChannel | undefined = accept();
  channel?.on('error', ignore).stderr.on('error', ignore);
  if ((channel?.outgoing as { packetSize: number } | undefined)?.packetSize) return channel;
  channel?.close();
  return undefined;
}

/** ssh2 keeps a chunk that once had to wait, and sends it again when the other stream waits. So it is made to forget. */
async function send(channel: ServerChannel, stream: Writable, data: Buffer | string): Promise<void> {
  await new Promise((sent) => stream.write(data, sent));
  Object.assign(channel, { _chunk: undefined, _chunkcb: undefined, _chunkErr: undefined, _chunkcbErr: undefined });
}

async function relay(session: Session, channel: ServerChannel, hasTerminal: boolean): Promise<number> {
  // The end of input would close a terminal before its last output.
  channel.pipe(session.input.on('error', ignore), { end: !hasTerminal });
  for await (const { data, isError } of session.output) await send(channel, isError ? channel.stderr : channel, data);
  return (await session.exitCode()) ?? NO_EXIT_CODE;
}

/** Serves a shell or one command. Nothing that the client sends is run, or read as a path, on the host. */
export function serveSession(ssh: SshSession, door: () => Door | undefined, left: AbortSignal): void {
  let terminal: SessionRequest['terminal'];
  let session: Promise<Session> | undefined;
  let isOver = false;
  const hangUp = (): void => {
    left.removeEventListener('abort', hangUp);
    if (!isOver) session?.then((started) => started.hangUp()).catch(ignore);
    isOver = true;
  };
  left.addEventListener('abort', hangUp);
  ssh.on('close', hangUp);

  async function run(channel: ServerChannel | undefined, command?: string): Promise<void> {
    if (!channel) return;
    let exitCode = NO_EXIT_CODE;
    try {
      session = door()?.exec({ command, terminal });
      if (session) exitCode = await relay(await session, channel, terminal !== undefined);
      isOver = true;
    } catch (error) {
      await send(channel, channel.stderr, `fairslice: ${messageOf(error)}\r\n`);
    }
    channel.exit(exitCode);
    channel.end();
  }

  ssh.on('pty', (accept, _reject, info) => {
    const { term } = info as { term?: string };
    terminal = { ...sizeOf(info), term: /^[\w.+-]{1,64}$/.exec(term ?? '')?.[0] ?? 'xterm' };
    accept?.();
  });
  ssh.on('window-change', (accept, _reject, size) => {
    session?.then((started) => started.resize(sizeOf(size))).catch(ignore);
    accept?.();
  });
  ssh.on('shell', (accept) => void run(take(accept)));
  ssh.on('exec', (accept, _reject, { command }) => void run(take(accept), command));
}

/** `ssh -L` reaches the instance's own named TCP ports, by the numbers that they have within it, and nothing else. */
export function forward(
  door: Door | undefined,
  { destIP, destPort }: TcpipRequestInfo,
  accept: AcceptConnection<ServerChannel>,
): ServerChannel | undefined {
  const [, target] =
    Object.entries(door?.ports ?? {}).find(
      ([name, { protocol, port }]) =>
        protocol === 'tcp' && destPort === (own(door?.run.launch?.ports, name)?.port ?? port),
    ) ?? [];
  const channel = target && ['localhost', '127.0.0.1', '::1'].includes(destIP) ? take(accept) : undefined;
  if (!target || !channel) return undefined;
  const socket = connect({ host: target.address, port: target.port, allowHalfOpen: true });
  socket.on('error', () => channel.close());
  channel.on('close', () => socket.destroy());
  channel.pipe(socket).pipe(channel);
  return channel;
}
