import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { DriverName } from '../model/fields.ts';
import { SECOND } from '../model/quantity.ts';
import { plural } from '../model/records.ts';
import type { Active } from './capacity.ts';
import type { Lease } from './journal.ts';
import { refused, type Step } from './steps.ts';

// GPUs are handed out by id. A lease's ids are in the journal before it starts, and are its own until it has ended.

const ON_THIS_MACHINE: readonly DriverName[] = ['process', 'container'];

/** One figure of each GPU. None, where nvidia-smi is absent or fails. */
export async function queryGpus(figure: 'uuid' | 'utilization.gpu'): Promise<string[]> {
  const query = [`--query-gpu=${figure}`, '--format=csv,noheader,nounits'];
  const { stdout } = await promisify(execFile)('nvidia-smi', query, { timeout: 10 * SECOND }).catch(() => ({
    stdout: '',
  }));
  return stdout.split('\n').flatMap((line) => line.trim() || []);
}

/** An id without what tells one card from the next: nothing of an index, `GPU-` of a UUID. */
const schemeOf = (id: string): string => id.replace(/(?<=(GPU|MIG)-).*|\d+$/, '');

/** A card that is held under another kind of name could be any of them. */
function freeOf(all: readonly string[], held: ReadonlySet<string>): string[] {
  const schemes = new Set(all.map(schemeOf));
  return [...held].every((id) => schemes.has(schemeOf(id))) ? all.filter((id) => !held.has(id)) : [];
}

/** Gives GPUs to the leases that are about to start, and refuses those for which too few are free. */
export function withGpus<S extends Step>(steps: readonly S[], active: readonly Active[], all: readonly string[]): S[] {
  const held = new Set(active.flatMap(({ gpus = [] }) => gpus));
  const isDue = ({ terms, run, gpus }: Lease): boolean =>
    !gpus && run.launch !== undefined && ON_THIS_MACHINE.some((driver) => driver === terms?.driver);
  return steps.map((step) => {
    const { lease, action } = step;
    // A process on a machine with no known GPUs is left to find what it can.
    if (action !== 'start' || !isDue(lease) || (all.length === 0 && lease.terms?.driver === 'process')) return step;
    const wanted = Math.ceil((lease.terms?.amounts.gpu ?? 0) / 1000);
    const free = freeOf(all, held);
    if (free.length < wanted) {
      const message = `needs ${plural(wanted, 'whole GPU')}; its runner knows of ${all.length}, with ${free.length} free`;
      return { ...step, lease: refused(lease, message), action: undefined };
    }
    const gpus = free.slice(0, wanted);
    for (const id of gpus) held.add(id);
    return { ...step, lease: { ...lease, gpus } };
  });
}
