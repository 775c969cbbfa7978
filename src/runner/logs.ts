import { createReadStream, statSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { type Clock, systemClock, within } from '../model/clock.ts';
import type { DriverName } from '../model/fields.ts';
import { LIMITS } from '../model/limits.ts';
import { SECOND } from '../model/quantity.ts';
import { messageOf } from '../model/records.ts';
import type { LogRequest, SyncRequest } from '../model/runners.ts';
import type { Mask } from './masks.ts';
import type { Guarded } from './secrets.ts';

export type LogAnswer = NonNullable<SyncRequest['logs']>[number];
type Part = Omit<LogAnswer, 'id'>;

/** As JSON. With a full report beside it, a call must stay within what Lambda takes. */
const BYTES_PER_CALL = 1.25 * 2 ** 20;
/** Binary output can grow sixfold when it is escaped, and so much still fits. */
const FOLLOWED_BYTES = 192 * 1024;

const sizeOf = (text: string): number => Buffer.byteLength(JSON.stringify(text));

const readRange = async (path: string, start: number, end: number): Promise<Buffer> =>
  start < end ? buffer(createReadStream(path, { start, end: end - 1 })) : Buffer.alloc(0);

/** How much of a growing log can be passed on: whole lines, so that no secret and no character is cut in two. */
function wholeLength(bytes: Buffer, isFull: boolean): number {
  const lines = Math.max(bytes.lastIndexOf('\n'), bytes.lastIndexOf('\r')) + 1;
  if (lines > 0 || !isFull) return lines;
  const lastCharacter = bytes.findLastIndex((byte) => byte >> 6 !== 0b10);
  return lastCharacter > 0 ? lastCharacter : bytes.length;
}

async function readFile(path: string, mask: Mask | undefined, { bytes, follow }: LogRequest): Promise<Part> {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  const from = Math.min(size, follow?.from ?? Math.max(0, size - bytes));
  let to = follow ? Math.min(size, from + FOLLOWED_BYTES) : size;
  const isAll = !follow || (follow.last && to === size);
  const reach = mask?.reach ?? 0;
  const first = Math.max(0, from - reach);
  const read = await readRange(path, first, Math.min(size, to + reach));
  if (!isAll) to = from + wholeLength(read.subarray(from - first, to - first), to < size);
  const text = (mask?.apply(read, from - first, to - first) ?? read.subarray(from - first, to - first)).toString();
  return { text, next: isAll ? undefined : to };
}

async function readPart(driver: Guarded | undefined, request: LogRequest): Promise<Part> {
  const { instance, bytes, follow } = request;
  const mask = driver?.masks?.of(instance);
  if (driver?.logFile) return readFile(await driver.logFile(instance), mask, request);
  // Output that has no offsets is given once, at the end.
  if (follow && !follow.last) return { text: '', next: 0 };
  const text = (await driver?.logs(instance, bytes)) ?? '';
  return { text: mask?.text(text) ?? text };
}

/** Answers as many requests as one call can carry. The others are asked again. */
export async function readLogs(
  drivers: Partial<Record<DriverName, Guarded>>,
  requests: readonly LogRequest[],
  clock: Clock = systemClock,
): Promise<LogAnswer[]> {
  const answers: LogAnswer[] = [];
  let bytesLeft = BYTES_PER_CALL;
  for (const request of requests) {
    let { text, next } = await within(clock, 3 * SECOND, readPart(drivers[request.driver], request)).catch(
      (error: unknown): Part => ({
        text: `(unreadable: ${messageOf(error)})\n`,
        next: request.follow?.last ? undefined : request.follow?.from,
      }),
    );
    // Escapes take more room than binary output did, and stars more than a short secret.
    while (sizeOf(text) > BYTES_PER_CALL || text.length > LIMITS.logBytes) text = text.slice(text.length / 4);
    bytesLeft -= sizeOf(text);
    if (bytesLeft < 0) break;
    answers.push({ id: request.id, text, next });
  }
  return answers;
}
