import type { Run } from '../../core/simulation/trace.ts';
import { SECOND } from '../../model/quantity.ts';
import { type Cell, csv } from '../output.ts';

const HEADER = ['id', 'project', 'user', 'submit', 'start', 'end', 'hosts'];

/** As text, -1 for an unknown name would be marked as a formula. */
const nameCell = (text: string): Cell => (/^-\d+$/.test(text) && String(Number(text)) === text ? Number(text) : text);

export function scheduleCsv(runs: readonly Run[]): string {
  const rows = runs.map(({ job, startAt, endAt, hosts }) => [
    ...[job.id, job.project, job.user].map(nameCell),
    ...[job.submitAt, startAt, endAt].map((ms) => ms / SECOND),
    hosts.join(' '),
  ]);
  return `${csv(HEADER, rows)}\n`;
}
