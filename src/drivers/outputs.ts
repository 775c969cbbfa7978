import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { LIMITS } from '../model/limits.ts';
import { formatPath, parseWith } from '../model/problems.ts';
import { outputs, type Published } from '../model/published.ts';
import { messageOf } from '../model/records.ts';
import { hasCode } from './folders.ts';

/** Leaves room for indentation. */
const FILE_BYTES = 4 * LIMITS.outputBytes;

/** The instance made the file, so it may be a link to one of the host's, a FIFO, or huge. */
function readSmallFile(path: string): string {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(file);
    if (!stats.isFile()) throw new Error('it is not a plain file');
    if (stats.size > FILE_BYTES) throw new Error(`they take more than ${LIMITS.outputBytes} bytes`);
    const buffer = Buffer.alloc(stats.size);
    return new TextDecoder().decode(buffer.subarray(0, readSync(file, buffer)));
  } finally {
    closeSync(file);
  }
}

const unread = (cause: string): Published => ({
  warning: `its outputs were not read: ${cause}`.slice(0, LIMITS.addressLength),
});

/** What an instance has written to $FAIRSLICE_OUTPUTS. No warning quotes the file, or names a path of the host. */
export function readOutputs(path: string): Pick<Published, 'outputs' | 'warning'> {
  try {
    const text = readSmallFile(path);
    // A shell's `>` empties the file before it writes.
    if (text === '') return {};
    const { value, problems } = parseWith(outputs, JSON.parse(text));
    return problems
      ? unread(problems.map(({ path: at, message }) => `${formatPath(at)} ${message}`.trim())[0] ?? '')
      : { outputs: value };
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return {};
    if (error instanceof SyntaxError) return unread('they are not JSON, like {"calls": 3}');
    return unread((error as NodeJS.ErrnoException).code ?? messageOf(error));
  }
}
