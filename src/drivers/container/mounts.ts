import { existsSync } from 'node:fs';
import { chmod, chown, mkdir, mkdtemp, realpath, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { folderOf } from '../../core/templates/files.ts';
import { type ContainerLaunch, RUNNER_FOLDER } from '../../model/containers.ts';
import type { Run } from '../driver.ts';

export type Mount = ContainerLaunch['mounts'][number];

/** The runner's own folders, as a container sees them. */
export const INSIDE = {
  home: `${RUNNER_FOLDER}/home`,
  files: `${RUNNER_FOLDER}/files`,
  told: `${RUNNER_FOLDER}/told`,
  written: `${RUNNER_FOLDER}/written`,
};

/** Owns the projects' folders. Only containers that mount one are in it. */
export const PROJECT_GID = 65_534;

/** A link in a declared path may be one that a member has put there, and would lead the engine anywhere. */
async function requireReal(path: string): Promise<void> {
  if (!existsSync(path)) throw new Error(`the folder ${path} does not exist`);
  if ((await realpath(path)) !== path)
    throw new Error(`${path} leads through a symbolic link; a mount needs the folder's real path`);
}

/** It appears with its owner or not at all, since other hosts may share the file system. */
async function makeOwn({ path, per }: Mount, { uid, gid }: ContainerLaunch['user']): Promise<void> {
  const parent = dirname(path);
  await requireReal(nearestTo(parent));
  await mkdir(parent, { recursive: true, mode: 0o755 });
  const draft = await mkdtemp(join(parent, '.new-'));
  try {
    await (per === 'user' ? chown(draft, uid, gid) : chown(draft, -1, PROJECT_GID));
    await chmod(draft, per === 'user' ? 0o700 : 0o2770);
    if (!existsSync(path)) await rename(draft, path);
  } catch (error) {
    if (!existsSync(path)) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

const nearestTo = (path: string): string => (existsSync(path) ? path : nearestTo(dirname(path)));

/** Its host's templates. A folder made in `scratch` covers those of all projects, and its own project's shows through. */
export async function hostFiles(root: string, scratch: string, { host, project }: Run): Promise<Mount[]> {
  const own = folderOf(project);
  const layers = { '.': join(root, host), [dirname(own)]: join(scratch, dirname(own)), [own]: join(root, host, own) };
  for (const base of [join(root, host), scratch]) await mkdir(join(base, own), { recursive: true });
  for (const path of Object.values(layers)) await chmod(path, 0o755);
  return Object.entries(layers).map(([at, path]) => ({ path, at: join(INSIDE.files, at), readOnly: true }));
}

/** Makes the owner's and the project's folders where they are new. It changes none that exists. */
export async function prepareMounts({ mounts, user }: ContainerLaunch): Promise<void> {
  for (const mount of mounts) {
    if (mount.per && !existsSync(mount.path)) await makeOwn(mount, user);
    await requireReal(mount.path);
  }
}
