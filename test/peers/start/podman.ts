import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { Peer } from '../peer.ts';

export const PODMAN_PROGRAMS = ['podman', 'runc', 'catatonit', 'slirp4netns', 'unshare', '/usr/bin/busybox'];

/** What `nvidia-smi` would list. Each is a CDI device that shows in a container as /dev/nvidiaN, and is really /dev/zero. */
export const GPUS = ['GPU-aaaa', 'GPU-bbbb', 'GPU-cccc'];

const cdiSpec = {
  cdiVersion: '0.5.0',
  kind: 'nvidia.com/gpu',
  devices: GPUS.map((name, i) => ({
    name,
    containerEdits: { deviceNodes: [{ path: `/dev/nvidia${i}`, hostPath: '/dev/zero' }] },
  })),
};

/** Podman as root, with its own storage and its own /run. */
export class Podman extends Peer {
  socket = this.path('api.sock');
  /** Busybox, with all its programs. */
  image = 'localhost/busybox:latest';
  /** Busybox as /sleep, and nothing else. */
  bareImage = 'localhost/bare:latest';
  /** A bridge would change the machine's interfaces and firewall. */
  network = 'slirp4netns';
  /** For `up` and `runner`. */
  flags = ['--engine', this.socket, '--container-network', this.network];

  constructor(registry) {
    super('podman');
    const settings = {
      CONTAINERS_CONF: `
        containers.default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
        network.network_config_dir = "${this.path('networks')}"
        [engine]
        runtime = "runc"
        cgroup_manager = "cgroupfs"
        events_logger = "file"
        lock_type = "file"
        tmp_dir = "${this.path('tmp')}"`,
      CONTAINERS_STORAGE_CONF: `
        [storage]
        driver = "vfs"
        graphroot = "${this.path('storage')}"
        runroot = "${this.path('run')}"`,
      // It may pull from a test's own registry. Every other name that tests use is turned away before any look-up.
      CONTAINERS_REGISTRIES_CONF: [
        ...['localhost', 'docker.io', 'quay.io'].map((name) => `[[registry]]\nlocation = "${name}"\nblocked = true`),
        ...(registry ? [`[[registry]]\nlocation = "${registry}"\ninsecure = true`] : []),
      ].join('\n'),
    };
    for (const [variable, text] of Object.entries(settings)) {
      this.env[variable] = this.path(`${variable.toLowerCase()}.toml`);
      writeFileSync(this.env[variable], `${text}\n`);
    }
    writeFileSync(this.path('gpus.json'), JSON.stringify(cdiSpec));
  }

  podman(...args) {
    return this.run('podman', ['--url', `unix://${this.socket}`, ...args]);
  }

  /** The names of its containers, running or with `--all`. */
  async containers(...flags) {
    return (await this.podman('ps', '--format', '{{.Names}}', ...flags)).split('\n').filter(Boolean);
  }

  async serve() {
    const script = 'mount -t tmpfs tmpfs /run && mkdir /run/cdi && cp gpus.json /run/cdi && exec "$@"';
    const service = ['podman', 'system', 'service', '--time', '0', `unix://${this.socket}`];
    this.start('podman', 'unshare', ['--mount', 'sh', '-c', script, 'sh', ...service]);
    await this.until(() => this.containers());
  }

  async importImages() {
    for (const folder of ['busybox/bin', 'busybox/tmp', 'bare']) mkdirSync(this.path(folder), { recursive: true });
    copyFileSync('/usr/bin/busybox', this.path('bare/sleep'));
    copyFileSync('/usr/bin/busybox', this.path('busybox/bin/busybox'));
    for (const program of (await this.run('/usr/bin/busybox', ['--list'])).split('\n'))
      if (program && program !== 'busybox') symlinkSync('busybox', this.path('busybox/bin', program));
    await this.run('chmod', ['1777', 'busybox/tmp']);
    for (const name of ['busybox', 'bare']) {
      await this.run('tar', ['-C', name, '-cf', `${name}.tar`, '.']);
      await this.podman('import', `${name}.tar`, `localhost/${name}:latest`);
    }
  }

  async close() {
    await this.podman('rm', '--all', '--force', '--time', '0').finally(() => super.close());
  }
}

/** `registry` is the host and port of one that speaks plain HTTP on loopback. */
export async function startPodman({ registry } = {}) {
  const podman = new Podman(registry);
  await podman.serve();
  await podman.importImages();
  return podman;
}
