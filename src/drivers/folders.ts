import { existsSync, readFileSync } from 'node:fs';
import { open, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import pMap from 'p-map';
import writeFileAtomic from 'write-file-atomic';
import { DAY } from '../model/quantity.ts';
import type { Role } from './driver.ts';

// A driver that runs instances on this machine keeps a folder for each, with its log and a folder for each run.

const KEEP_LOGS_MS = 7 * DAY;

export const hasCode = (error: unknown, ...codes: string[]): boolean =>
  codes.includes((error as NodeJS.ErrnoException).code ?? '');

export const namesIn = (folder: string): Promise<string[]> =>
  readdir(folder).catch((error: unknown) => (hasCode(error, 'ENOENT', 'ENOTDIR') ? [] : Promise.reject(error)));

export function readNumber(path: string): number | undefined {
  const text = existsSync(path) ? readFileSync(path, 'utf8') : '';
  return text.endsWith('\n') ? Number(text) : undefined;
}

export const writeRole = (folder: string, role: Role): Promise<void> =>
  writeFileAtomic(join(folder, 'role'), `${JSON.stringify(role)}\n`, { fsync: false, mode: 0o644 });

export async function tailOf(path: string, bytes: number): Promise<string> {
  if (!existsSync(path)) return '';
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const { buffer, bytesRead } = await file.read(Buffer.alloc(bytes), 0, bytes, Math.max(0, size - bytes));
    return buffer.toString('utf8', 0, bytesRead);
  } finally {
    await file.close();
  }
}

export async function removeOld(root: string, keep: ReadonlySet<string>): Promise<void> {
  const removeIfOld = async (folder: string): Promise<void> => {
    const changed = await Promise.all(
      ['.', ...(await readdir(folder))].map(async (name) => (await stat(join(folder, name))).mtimeMs),
    );
    if (Math.max(...changed) < Date.now() - KEEP_LOGS_MS) await rm(folder, { recursive: true, force: true });
  };
  const unleased = (await namesIn(root)).filter((instance) => !keep.has(instance));
  // One that cannot be removed must not keep the others.
  await pMap(unleased, (instance) => removeIfOld(join(root, instance)), { concurrency: 1, stopOnError: false }).catch(
    ({ errors }: AggregateError) => Promise.reject(errors[0]),
  );
}
