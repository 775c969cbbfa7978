import { stringify } from 'csv-stringify/sync';
import type { Run } from '../../core/simulation/trace.ts';
import { SECOND } from '../../model/quantity.ts';

const HEADER = ['id', 'project', 'user', 'submit', 'start', 'end', 'hosts'];

/** A spreadsheet would run text that begins like a formula. A plain number, such as -1 for unknown, is none. */
const inert = (text: string): string => (/^[=+\-@\t\r]/.test(text) && !/^[+-][\d.]+$/.test(text) ? `'${text}` : text);

export function scheduleCsv(runs: readonly Run[]): string {
  const rows = runs.map(({ job, startAt, endAt, hosts }) => [
    ...[job.id, job.project, job.user].map(inert),
    ...[job.submitAt, startAt, endAt].map((ms) => ms / SECOND),
    hosts.join(' '),
  ]);
  return stringify([HEADER, ...rows]);
}
