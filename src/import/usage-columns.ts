import type { Amounts } from '../model/quantity.ts';
import { DAY, HOUR, parseAmount, QuantityError, SECOND } from '../model/quantity.ts';

// The columns of a usage table: ours, and those of Slurm's sshare and sacct.

/** The headings of each column, best first, in lower case and with only their letters. */
const HEADINGS = {
  project: ['project', 'account', 'projectname'],
  user: ['user', 'username', 'login'],
  usage: ['usage'],
  cpuSeconds: ['rawusage', 'cputimeraw', 'cpuseconds', 'cputime'],
  cpuHours: ['cpuhours'],
  elapsed: ['elapsedraw', 'elapsed'],
  tres: ['alloctres'],
  cpus: ['alloccpus', 'ncpus'],
  time: ['time', 'end', 'date', 'timestamp'],
  job: ['jobidraw', 'jobid'],
} as const;

export type Column = keyof typeof HEADINGS;
export type Columns = Partial<Record<Column, number>>;

export const plainHeading = (heading: string): string => heading.toLowerCase().replace(/\P{L}/gu, '');

export function columnsOf(headings: readonly string[]): Columns {
  const plain = headings.map(plainHeading);
  return Object.fromEntries(
    Object.entries(HEADINGS).flatMap(([column, names]) => {
      const name = names.find((each) => plain.includes(each));
      return name ? [[column, plain.indexOf(name)]] : [];
    }),
  );
}

/** Slurm's [days-]hours:minutes:seconds, in seconds. */
export function slurmSeconds(cell: string): number | undefined {
  const [match, days = 0, hours = 0, minutes, seconds] =
    /^(?:(?:(\d+)-)?(\d+):)?(\d\d):(\d\d(?:\.\d+)?)$/.exec(cell) ?? [];
  if (!match) return undefined;
  return (Number(days) * DAY + Number(hours) * HOUR) / SECOND + Number(minutes) * 60 + Number(seconds);
}

const TRES = new Map([
  ['cpu', 'cpu'],
  ['mem', 'memory'],
  ['gres/gpu', 'gpu'],
]);

/** From `billing=4,cpu=4,gres/gpu=1,mem=62.50G,node=1`. Slurm's sizes are binary, and bare ones are MiB. */
export function tresAmounts(cell: string): Amounts {
  const pairs = cell === '' ? [] : cell.split(',').map((pair) => pair.split('='));
  if (cell.endsWith('+') || pairs.some((pair) => pair.length !== 2))
    throw new QuantityError(`"${cell}" is not a list like cpu=4,mem=8G`);
  return Object.fromEntries(
    pairs.flatMap(([name = '', value = '']) => {
      const resource = TRES.get(name);
      const quantity = resource === 'memory' ? `${value}${/\d$/.test(value) ? 'M' : ''}i` : value;
      return resource ? [[resource, parseAmount(resource, quantity)]] : [];
    }),
  );
}
