import { type Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import Docker from 'dockerode';
import type { ImageReference } from '../../model/image-references.ts';
import { SECOND } from '../../model/quantity.ts';
import { messageOf } from '../../model/records.ts';
import { Unavailable } from '../driver.ts';
import { podmanSpecOf } from './podman.ts';
import type { Request } from './request.ts';

/** The engine runs on this machine, since containers mount its folders. */
export type EngineAddress = { socketPath: string } | { host: string; port: number };

const ANSWER_WITHIN_MS = 30 * SECOND;
/** Engines answer 500 to most requests that they refuse for good. These come from something in front of one. */
const PASSING = new Set([401, 408, 429, 502, 503, 504]);

interface Refusal {
  statusCode?: number;
  json?: { message?: string };
}

function faultOf(error: unknown): Error {
  const { statusCode, json } = error as Refusal;
  const message = json?.message ?? messageOf(error).trim();
  return statusCode === undefined || PASSING.has(statusCode)
    ? new Unavailable(`the container engine is not answering (${message})`)
    : new Error(message);
}

/** Gives undefined for a status in `expected`. The client's own timeout misses an answer that breaks off halfway. */
async function answerTo<T>(call: Promise<T>, ...expected: number[]): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const silence = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error('timed out')), ANSWER_WITHIN_MS);
  });
  try {
    return await Promise.race([call, silence]);
  } catch (error) {
    if (expected.includes((error as Refusal).statusCode ?? 0)) return undefined;
    throw faultOf(error);
  } finally {
    clearTimeout(timer);
  }
}

/** The calls that the driver makes of Docker or Podman. */
export class Engine {
  /** For streams, which may be silent for days. */
  readonly client: Docker;
  readonly #hurried: Docker;

  constructor(readonly address: EngineAddress) {
    // What is left out here would be taken from DOCKER_HOST.
    const options = { host: undefined, protocol: 'http' as const, timeout: undefined, ...address };
    this.client = new Docker(options);
    this.#hurried = new Docker({ ...options, timeout: ANSWER_WITHIN_MS });
  }

  async list(label: string): Promise<Docker.ContainerInfo[]> {
    const listed = await answerTo(this.#hurried.listContainers({ all: true, filters: { label: [label] } }));
    if (!Array.isArray(listed)) throw new Unavailable('the container engine did not answer with a list');
    return listed;
  }

  async stateOf(name: string): Promise<Docker.ContainerInspectInfo['State'] | undefined> {
    return (await answerTo(this.#hurried.getContainer(name).inspect(), 404))?.State;
  }

  async hasImage(image: string): Promise<boolean> {
    return (await answerTo(this.#hurried.getImage(image).inspect(), 404)) !== undefined;
  }

  async pull(image: ImageReference, auth: object | undefined, abortSignal: AbortSignal): Promise<void> {
    const options = { fromImage: image.repository, tag: image.version, authconfig: auth, abortSignal };
    const events = await new Promise<{ error?: string }[]>((resolve, reject) => {
      this.client.createImage(options).then((progress) => {
        this.client.modem.followProgress(progress, (error, all) => (error ? reject(error) : resolve(all)));
      }, reject);
    }).catch((error: unknown) => Promise.reject(faultOf(error)));
    const failure = events.find(({ error }) => error);
    if (failure) throw new Error(failure.error);
  }

  async create(name: string, request: Request): Promise<void> {
    const isNative = request.HostConfig.DeviceRequests !== undefined && (await this.#isPodman());
    // Left to itself, the client would copy the whole body into the URL, and so the secrets into the engine's log.
    const call = isNative
      ? { path: '/v4.0.0/libpod/containers/create', options: podmanSpecOf(name, request) }
      : { path: '/containers/create?', options: { _query: { name }, _body: request } };
    await answerTo(
      new Promise((resolve, reject) =>
        this.#hurried.modem.dial({ ...call, method: 'POST', statusCodes: { 201: true } }, (error, made) =>
          error ? reject(error) : resolve(made),
        ),
      ),
    );
  }

  async start(name: string): Promise<void> {
    await answerTo(this.#hurried.getContainer(name).start(), 304);
  }

  /** Engines differ in how they say that a container has just exited, so that is asked. */
  async signal(name: string, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    try {
      await answerTo(this.#hurried.getContainer(name).kill({ signal }));
    } catch (error) {
      if (error instanceof Unavailable || (await this.stateOf(name))?.Running) throw error;
    }
  }

  /** With the volumes that its image asked for. */
  async remove(name: string): Promise<void> {
    await answerTo(this.#hurried.getContainer(name).remove({ force: true, v: true }), 404);
  }

  /** Passes all that a container has printed to `sink`, and with `follow` what it prints until it exits. */
  async copyOutput(name: string, sink: (bytes: Buffer) => void, follow: boolean, signal?: AbortSignal): Promise<void> {
    const options = { stdout: true, stderr: true, follow };
    const call = { path: `/containers/${name}/logs?`, method: 'GET', options, statusCodes: { 200: true } };
    // The client's own `logs` holds the whole log in memory, unless it follows.
    const frames = await new Promise<Readable & { socket: { unref(): void } }>((resolve, reject) =>
      this.client.modem.dial({ ...call, isStream: true, abortSignal: signal }, (error, stream) =>
        error ? reject(faultOf(error)) : resolve(stream as never),
      ),
    );
    if (follow) frames.socket.unref();
    const output = new Writable({
      write(bytes: Buffer, _, done) {
        try {
          sink(bytes);
          done();
        } catch (error) {
          done(error as Error);
        }
      },
    }).on('error', (error) => frames.destroy(error));
    this.client.modem.demuxStream(frames, output, output);
    await finished(frames);
  }

  async #isPodman(): Promise<boolean> {
    const version = await answerTo(this.#hurried.version());
    return version?.Components?.some(({ Name }) => Name.includes('Podman')) ?? false;
  }
}
