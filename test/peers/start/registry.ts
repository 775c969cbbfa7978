import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';

const digestOf = (bytes) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
const typeOf = (name) => `application/vnd.oci.image.${name}`;

/** A registry on loopback with one image under every name in `lab/`, for `ana` with her `password` alone. */
export async function startRegistry() {
  const blobs = new Map();
  const describe = (name, bytes) => {
    blobs.set(digestOf(bytes), bytes);
    return { mediaType: typeOf(name), digest: digestOf(bytes), size: bytes.length };
  };
  let manifest = '';
  const registry = {
    password: 'first',
    /** Manifests are sent once this has settled. */
    gate: Promise.resolve(),
    /** The paths of the manifests that were asked for. */
    pulls: [],
    publish(tar, config) {
      const architecture = process.arch.replace('x64', 'amd64');
      const rootfs = { type: 'layers', diff_ids: [digestOf(tar)] };
      manifest = JSON.stringify({
        schemaVersion: 2,
        config: describe('config.v1+json', Buffer.from(JSON.stringify({ architecture, os: 'linux', config, rootfs }))),
        layers: [describe('layer.v1.tar', tar)],
      });
    },
    close: () => server.close().closeAllConnections(),
  };
  const server = createServer(async ({ url, headers }, response) => {
    const refuse = (status, code) =>
      response
        .writeHead(status, { 'www-authenticate': 'Basic realm="lab"', 'content-type': 'application/json' })
        .end(JSON.stringify({ errors: [{ code, message: code.toLowerCase().replace('_', ' ') }] }));
    if (headers.authorization !== `Basic ${btoa(`ana:${registry.password}`)}`) return refuse(401, 'UNAUTHORIZED');
    if (!url.startsWith('/v2/lab/')) return refuse(404, 'MANIFEST_UNKNOWN');
    if (url.includes('/blobs/')) return response.end(blobs.get(url.split('/').at(-1)));
    registry.pulls.push(url);
    await registry.gate;
    response.writeHead(200, { 'content-type': typeOf('manifest.v1+json') }).end(manifest);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(registry, { address: `127.0.0.1:${server.address().port}` });
}
