import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Container, Exec } from 'dockerode';
import { systemClock, within } from '../../model/clock.ts';
import { SECOND } from '../../model/quantity.ts';
import type { Session, SessionRequest } from '../session.ts';

type Chunk = { data: Buffer; isError: boolean };

const HEADER_BYTES = 8;
const STDERR = 2;
const START_WITHIN_MS = 30 * SECOND;

/** No login shell, since that would reset the image's PATH. */
const INTERACTIVE = 'command -v bash >/dev/null && exec bash; exec sh';

/**
 * Engines cannot signal what they exec, so it first says its id. It sets the window itself, since an engine's resize
 * comes only after the command has begun.
 */
function commandFor({ command = INTERACTIVE, terminal }: SessionRequest): string[] {
  const window = terminal ? `stty rows ${terminal.rows} cols ${terminal.cols} 2>/dev/null; ` : '';
  return ['sh', '-c', `${window}echo $$; exec sh -c "$1"`, 'sh', command];
}

/** Without a terminal, each frame has a header with its stream and its length. The client's reader has no backpressure. */
async function* chunksOf(socket: Duplex, isFramed: boolean): AsyncGenerator<Chunk> {
  let held = Buffer.alloc(0);
  for await (const data of socket as AsyncIterable<Buffer>) {
    if (isFramed) held = Buffer.concat([held, data]);
    else yield { data, isError: false };
    while (held.length >= HEADER_BYTES && held.length >= HEADER_BYTES + held.readUInt32BE(4)) {
      const end = HEADER_BYTES + held.readUInt32BE(4);
      yield { data: held.subarray(HEADER_BYTES, end), isError: held[0] === STDERR };
      held = held.subarray(end);
    }
  }
}

/** Takes the first line of standard output, and gives back whatever came with it. */
async function readPid(chunks: AsyncIterator<Chunk>): Promise<{ pid: string; early: Chunk[] }> {
  const early: Chunk[] = [];
  let head = Buffer.alloc(0);
  for (let next = await chunks.next(); !next.done && early.length < 100; next = await chunks.next()) {
    if (next.value.isError) early.push(next.value);
    else head = Buffer.concat([head, next.value.data]);
    const [line, pid] = /^(\d+)\r?\n/.exec(head.toString('latin1', 0, 16)) ?? [];
    if (line && pid) return { pid, early: [...early, { data: head.subarray(line.length), isError: false }] };
    if (head.length >= 16) break;
  }
  throw new Error('no shell could be started: the image needs an sh, and room for one more process');
}

/** The engine may close the stream a moment before it has the code. */
async function exitCodeOf(exec: Exec): Promise<number | undefined> {
  for (let tries = 0; tries < 100; tries++, await sleep(50)) {
    const state = await exec.inspect().catch(() => undefined);
    if (!state?.Running) return state?.ExitCode ?? undefined;
  }
  return undefined;
}

async function start(container: Container, request: SessionRequest): Promise<Session> {
  const { terminal } = request;
  const Tty = terminal !== undefined;
  // With no User, it has the container's own, and its limits.
  const exec = await container.exec({
    Cmd: commandFor(request),
    Env: terminal && [`TERM=${terminal.term}`],
    AttachStdin: true,
    AttachStdout: true,
    AttachStderr: true,
    Tty,
  });
  const socket = await exec.start({ hijack: true, stdin: true, Tty });
  const chunks = chunksOf(socket, !Tty);
  const { pid, early } = await readPid(chunks).catch((error: unknown) => {
    socket.destroy();
    throw error;
  });
  const resize: Session['resize'] = ({ rows, cols }) => exec.resize({ h: rows, w: cols }).then(() => undefined);
  if (terminal) await resize(terminal).catch(() => undefined);
  return {
    input: socket,
    output: (async function* () {
      yield* early.filter(({ data }) => data.length > 0);
      yield* chunks;
    })(),
    resize,
    exitCode: () => exitCodeOf(exec),
    async hangUp() {
      socket.destroy();
      const signal = await container.exec({ Cmd: ['sh', '-c', 'kill -s HUP -- "-$1" || kill -s HUP "$1"', 'sh', pid] });
      (await signal.start({ Detach: true })).resume();
    },
  };
}

export const execIn = (container: Container, request: SessionRequest): Promise<Session> =>
  within(systemClock, START_WITHIN_MS, start(container, request));
