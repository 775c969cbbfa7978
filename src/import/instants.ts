import { QuantityError, SECOND } from '../model/quantity.ts';

const INSTANT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d:?\d\d)?)?$/;

/** A time without a zone is this machine's, as in Slurm. A job that still runs has no end. */
export function readInstant(cell: string): number | undefined {
  if (/^(|Unknown|None)$/.test(cell)) return undefined;
  if (/^\d{9,10}$/.test(cell)) return Number(cell) * SECOND;
  const [, day = '', time = '00:00', zone = ''] = INSTANT.exec(cell.replaceAll('/', '-')) ?? [];
  const at = Date.parse(`${day}T${time}${zone.replace('UTC', 'Z')}`);
  // Date.parse takes February 30 for a day in March.
  if (Number.isNaN(at) || !new Date(day).toISOString().startsWith(day))
    throw new QuantityError(`"${cell}" is not a time with the year first, like 2026-03-31 or 2026-03-31T14:00:00Z`);
  return at;
}
