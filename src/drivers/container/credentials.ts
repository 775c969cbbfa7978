import { z } from 'zod';
import { DOCKER_HUB, type ImageReference } from '../../model/image-references.ts';

const login = z
  .object({ auth: z.base64().optional(), identitytoken: z.string().optional() })
  .refine(
    ({ auth = '', identitytoken }) => identitytoken || Buffer.from(auth, 'base64').includes(':'),
    'holds no password; a credential helper may have it, so write the file with podman login --authfile',
  );

/** What `docker login` and `podman login` write. */
export const registryLogins = z.object({ auths: z.record(z.string(), login) });
export type RegistryLogins = z.infer<typeof registryLogins>;

/** Docker writes its hub as https://index.docker.io/v1/, and Podman also keeps logins for a part of a registry. */
const prefixOf = (key: string): string =>
  key
    .replace(/^https?:\/\/([^/]+).*/, '$1')
    .replace(/^(index|registry-1)\.docker\.io$/, DOCKER_HUB)
    .replace(/\/?$/, '/');

/** The most particular login for an image, as the Engine API takes it. No registry is sent another's. */
export function authFor({ registry, repository }: ImageReference, { auths }: RegistryLogins): object | undefined {
  const [found] = Object.entries(auths)
    .filter(([key]) => `${repository}/`.startsWith(prefixOf(key)))
    .sort(([a], [b]) => prefixOf(b).length - prefixOf(a).length);
  if (!found) return undefined;
  const { auth = '', identitytoken } = found[1];
  const [username, password] = Buffer.from(auth, 'base64').toString().split(/:(.*)/s);
  return { username, password, identitytoken, serveraddress: registry };
}
