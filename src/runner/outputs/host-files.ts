import { lstat, mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { isContainedPath } from '../../model/kinds/template.ts';

export interface HostFile {
  template: string;
  path: string;
  /** A null marks a file that cannot be expanded now, whose last good content stays. */
  content: string | null;
  reload?: string;
}

/**
 * Removes all but folders and the wanted files. It follows no link and leaves none, so no later write is led elsewhere.
 * Folders stay, since a container may have one mounted.
 */
async function clear(path: string, wanted: ReadonlySet<string>): Promise<void> {
  const found = await lstat(path).catch(() => undefined);
  if (!found || (found.isFile() && wanted.has(path))) return;
  if (!found.isDirectory() || wanted.has(path)) return rm(path, { recursive: true });
  for (const name of await readdir(path)) await clear(join(path, name), wanted);
}

/**
 * Makes a host's folder hold exactly its files. Each is replaced whole, and only if it differs.
 * Returns what kept each of the others from being written.
 */
export async function writeHostFiles(
  folder: string,
  files: readonly HostFile[],
  beforeChange: (file: HostFile) => Promise<void>,
): Promise<Map<HostFile, unknown>> {
  await clear(folder, new Set(files.map(({ path }) => join(folder, path))));
  const failures = new Map<HostFile, unknown>();
  for (const file of files) {
    const path = join(folder, file.path);
    try {
      if (!isContainedPath(file.path)) throw new Error('it leads out of the folder for files');
      const held = await readFile(path).catch(() => undefined);
      if (file.content === null || held?.equals(Buffer.from(file.content))) continue;
      await beforeChange(file);
      await mkdir(dirname(path), { recursive: true });
      await writeFileAtomic(path, file.content);
    } catch (error) {
      failures.set(file, error);
    }
  }
  return failures;
}
