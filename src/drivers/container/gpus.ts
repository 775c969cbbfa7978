import type { DeviceRequest } from 'dockerode';

// A GPU's id is an index or a UUID, as NVIDIA's tools take them, or a CDI name such as amd.com/gpu=0.

const isCdiName = (id: string): boolean => id.includes('=');

export const cdiNameOf = (id: string): string => (isCdiName(id) ? id : `nvidia.com/gpu=${id}`);

export function deviceRequestsFor(ids: readonly string[]): DeviceRequest[] | undefined {
  if (ids.length === 0) return undefined;
  return ids.some(isCdiName)
    ? [{ Driver: 'cdi', DeviceIDs: ids.map(cdiNameOf) }]
    : [{ Driver: 'nvidia', DeviceIDs: [...ids], Capabilities: [['gpu']] }];
}

/** CUDA's images set this to `all`, and NVIDIA's runtime obeys it, whatever devices were requested. */
export const visibleDevices = (ids: readonly string[]): Record<string, string> => ({
  NVIDIA_VISIBLE_DEVICES: ids.length === 0 || ids.some(isCdiName) ? 'void' : ids.join(','),
});
