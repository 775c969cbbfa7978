import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { SECOND } from '../model/quantity.ts';

/** One figure of each GPU. None, where nvidia-smi is absent or fails. */
export async function queryGpus(figure: 'uuid' | 'utilization.gpu'): Promise<string[]> {
  const query = [`--query-gpu=${figure}`, '--format=csv,noheader,nounits'];
  const { stdout } = await promisify(execFile)('nvidia-smi', query, { timeout: 10 * SECOND }).catch(() => ({
    stdout: '',
  }));
  return stdout.split('\n').flatMap((line) => line.trim() || []);
}
