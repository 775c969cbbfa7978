import * as field from './fields.ts';

// Names of container images, read as Docker reads them.

const LABEL = '[a-z0-9](?:[a-z0-9-]*[a-z0-9])?';
const HOST = new RegExp(String.raw`^(?:${LABEL}(?:\.${LABEL})*|\[[a-f0-9:]+\])(?::\d{1,5})?$`);
const PART = /^[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*$/;
const VERSIONED = /^(?<name>[^@]+?)(?::(?<tag>\w[\w.-]{0,127}))?(?:@(?<digest>sha256:[a-f0-9]{64}))?$/;
const LONGEST_NAME = 255;
export const DOCKER_HUB = 'docker.io';

export interface ImageReference {
  registry: string;
  /** With its registry, like `docker.io/library/ubuntu`. */
  repository: string;
  /** A digest, where there is one, or else a tag. */
  version: string;
}

const isHost = (part: string): boolean => /[.:]/.test(part) || part === 'localhost';

/** The registry, and then the parts of the path. */
function partsOf([host = '', ...path]: string[]): string[] | undefined {
  const registry = host.toLowerCase().replace(/^index\.docker\.io$/, DOCKER_HUB);
  return HOST.test(registry) && path.every((part) => PART.test(part)) ? [registry, ...path] : undefined;
}

export function parseReference(text: string): ImageReference | undefined {
  const { name, tag = 'latest', digest } = VERSIONED.exec(text)?.groups ?? {};
  // An engine would take 64 hex digits for the id of any image that it has.
  if (!name || name.length > LONGEST_NAME || /^[a-f0-9]{64}$/.test(name)) return undefined;
  const written = name.split('/');
  const [registry, ...path] =
    partsOf(written.length > 1 && isHost(written[0] ?? '') ? written : [DOCKER_HUB, ...written]) ?? [];
  if (!registry) return undefined;
  const library = registry === DOCKER_HUB && path.length === 1 ? ['library'] : [];
  return { registry, repository: [registry, ...library, ...path].join('/'), version: digest ?? tag };
}

/** In full, so that no engine's own list of registries to search has a say. */
export const formatReference = ({ repository, version }: ImageReference): string =>
  `${repository}${version.includes(':') ? '@' : ':'}${version}`;

function parsePrefix(text: string): string | undefined {
  const written = text.replace(/\/$/, '').split('/');
  return isHost(written[0] ?? '') ? partsOf(written)?.join('/') : undefined;
}

/** Whole parts are compared, so `quay.io/lab` covers neither `quay.io/lab2` nor `quay.io.example`. */
export const isFrom = ({ repository }: ImageReference, prefixes: readonly string[]): boolean =>
  prefixes.some((prefix) => `${repository}/`.startsWith(`${parsePrefix(prefix)}/`));

export const imageReference = field.textUpTo(2 * LONGEST_NAME).refine((text) => parseReference(text) !== undefined, {
  error: ({ input }) =>
    `"${input}" is not an image: write it in lower case and with no https://, like ubuntu:24.04 or quay.io/lab/train:v2`,
});

export const registryPrefix = field.textUpTo(LONGEST_NAME).refine((text) => parsePrefix(text) !== undefined, {
  error: ({ input }) =>
    `"${input}" is not a registry: give its host, with no https://, tag or *, like quay.io or docker.io/library`,
});
