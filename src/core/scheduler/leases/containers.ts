import {
  type ContainerEntry,
  type ContainerLaunch,
  type ContainerRules,
  isReadOnly,
  type MountSpec,
  withoutSlash,
} from '../../../model/containers.ts';
import { formatReference, isFrom, parseReference } from '../../../model/image-references.ts';
import type { GroupSpec, SliceSpec } from '../../../model/kinds/slice.ts';
import { listChoices, type Problem } from '../../../model/problems.ts';
import { parseBytes } from '../../../model/quantity.ts';
import { must, own } from '../../../model/records.ts';

const NOBODY = { uid: 65534 };

const isOpenTo = ({ projects }: MountSpec, project: string | undefined): boolean =>
  !projects || project === undefined || projects.includes(project);

function whyNotPulled(image: string, { registries = [] }: ContainerRules): string | undefined {
  const reference = must(parseReference(image), 'image');
  if (isFrom(reference, registries)) return undefined;
  return registries.length === 0
    ? "this pool takes no images of members' own; an operator can list containers.registries in its Policy"
    : `${reference.repository} is not from a registry that this pool allows (${listChoices(registries)})`;
}

function whyNotMounted(name: string, project: string | undefined, { mounts }: ContainerRules): string | undefined {
  const mount = own(mounts, name);
  if (!mount) return `unknown mount "${name}" (${listChoices(Object.keys(mounts ?? {}))})`;
  return isOpenTo(mount, project) ? undefined : `mount ${name} is not open to project ${project}`;
}

/** Images and mounts that a slice asks for and its pool does not allow. Paths start at the slice's spec. */
export function disallowed(spec: SliceSpec, project: string | undefined, rules: ContainerRules): Problem[] {
  return Object.entries(spec.groups).flatMap(([group, { container, mounts = [] }]) =>
    [
      { path: ['container', 'image'], message: container && whyNotPulled(container.image, rules) },
      ...mounts.map((name, i) => ({ path: ['mounts', i], message: whyNotMounted(name, project, rules) })),
    ].flatMap(({ path, message }) => (message ? [{ path: ['groups', group, ...path], message }] : [])),
  );
}

/** Whose files a container sees, and as whom. An image's own user is never taken, since it could be anyone's uid. */
export function containerOf(
  { image, command, directory, pull }: ContainerEntry,
  group: GroupSpec,
  whose: { owner: string; project: string },
  rules: ContainerRules,
): ContainerLaunch {
  const account: NonNullable<ContainerRules['otherUsers']> =
    own(rules.users, whose.owner) ?? rules.otherUsers ?? NOBODY;
  const { uid, gid = uid, groups = [] } = account;
  // An operator's name has a colon, which an engine reads as the end of a path.
  const folders = { user: whose.owner.replace(/[%/:,]/g, encodeURIComponent), project: whose.project };
  const mounts = [...new Set(group.mounts)]
    .flatMap((name) => own(rules.mounts, name) ?? [])
    .filter((mount) => isOpenTo(mount, whose.project))
    .map((mount) => ({
      path: withoutSlash(mount.path) + (mount.per ? `/${folders[mount.per]}` : ''),
      at: withoutSlash(mount.at),
      readOnly: isReadOnly(mount),
      per: mount.per,
    }));
  return {
    image: formatReference(must(parseReference(image), 'image')),
    command,
    directory,
    pull,
    user: { name: whose.owner, uid, gid, groups },
    mounts,
    processes: rules.processes ?? 4096,
    defaultMemory: parseBytes(rules.defaultMemory ?? '1Gi'),
  };
}
