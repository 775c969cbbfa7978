import { cdiNameOf } from './gpus.ts';
import type { Request } from './request.ts';

/**
 * The same request in Podman's own API, for a container with GPUs. Podman takes those only by their CDI names, and its
 * Docker API drops a request for devices without a word, at least up to version 4.9.
 */
export function podmanSpecOf(name: string, { HostConfig: host, ...request }: Request): object {
  const isMode = ['bridge', 'host', 'none', 'slirp4netns', 'pasta'].includes(host.NetworkMode);
  return {
    name,
    image: request.Image,
    entrypoint: request.Entrypoint,
    work_dir: request.WorkingDir,
    create_working_dir: true,
    env: Object.fromEntries(request.Env.map((pair) => pair.split(/=(.*)/s))),
    labels: request.Labels,
    user: request.User,
    groups: host.GroupAdd,
    cap_drop: host.CapDrop,
    no_new_privileges: true,
    init: host.Init,
    stop_signal: 15,
    healthconfig: request.Healthcheck,
    systemd: 'false',
    log_configuration: { driver: 'k8s-file', size: Number(host.LogConfig.Config['max-size']) },
    sysctl: host.Sysctls,
    shm_size: host.ShmSize,
    resource_limits: {
      cpu: { period: host.CpuPeriod, quota: host.CpuQuota },
      memory: { limit: host.Memory, swap: host.MemorySwap },
      pids: { limit: host.PidsLimit },
    },
    mounts: host.Mounts.map(({ Source, Target, ReadOnly }) => ({
      type: 'bind',
      source: Source,
      destination: Target,
      options: ['rbind', ReadOnly ? 'ro' : 'rw'],
    })),
    netns: { nsmode: isMode ? host.NetworkMode : 'bridge' },
    Networks: isMode ? undefined : { [host.NetworkMode]: {} },
    portmappings: Object.entries(host.PortBindings).map(([inside, [binding]]) => {
      const [port, protocol] = inside.split('/');
      return { container_port: Number(port), protocol, host_ip: binding.HostIp };
    }),
    devices: host.DeviceRequests?.flatMap(({ DeviceIDs = [] }) => DeviceIDs.map((id) => ({ path: cdiNameOf(id) }))),
  };
}
