// The hosts and pods of an Alibaba GPU cluster: Weng et al., USENIX ATC 2023 (hkust-adsl/kubernetes-scheduler-simulator).
import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import type { Sizes } from './capacity.ts';

/** Sizes in the files' own units. A pod that shares a GPU is given a whole one. */
export function readSizes(path: string, count?: number): Map<string, Sizes> {
  const rows = parse<Record<string, string>>(readFileSync(path), { columns: true, to: count });
  return new Map(
    rows.map(({ sn, name, cpu_milli, memory_mib, gpu, num_gpu }) => [
      String(sn ?? name),
      { cpu_milli: Number(cpu_milli), memory_mib: Number(memory_mib), gpu: Number(gpu ?? num_gpu) },
    ]),
  );
}

export const resourcesOf = ({ cpu_milli, memory_mib, gpu = 0 }: Sizes): Record<string, string | number> => ({
  cpu: `${cpu_milli}m`,
  memory: `${memory_mib}Mi`,
  gpu,
});
