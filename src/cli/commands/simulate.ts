import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { figuresOf } from '../../core/simulation/figures.ts';
import { simulate } from '../../core/simulation/simulate.ts';
import { ZoneTree } from '../../core/zones/tree.ts';
import { ofKind } from '../../model/documents.ts';
import * as field from '../../model/fields.ts';
import { parseTime } from '../../model/quantity.ts';
import { filesOption, valid } from '../arguments.ts';
import { print } from '../output.ts';
import { readSetup, readTrace } from '../simulation/inputs.ts';
import { scheduleCsv } from '../simulation/schedule.ts';

interface Flags {
  file?: string[];
  until?: string;
  schedule?: string;
}

async function simulateTrace(path: string, flags: Flags, command: Command): Promise<void> {
  const untilMs = flags.until === undefined ? undefined : parseTime(valid(field.duration, flags.until, '--until'));
  const trace = await readTrace(path);
  const setup = await readSetup(flags.file ?? [], path, trace);
  const outcome = simulate(trace.entries, setup, { untilMs });
  if (flags.schedule) await writeFile(flags.schedule, scheduleCsv(outcome.runs));
  const figures = figuresOf(outcome, new ZoneTree(ofKind(setup, 'Topology')[0]?.spec).total.cpu ?? 0);
  print(command, figures, () => JSON.stringify(figures, null, 2));
}

export function addSimulateCommand(program: Command): void {
  program
    .command('simulate')
    .description('replay a trace of jobs through the scheduler, in virtual time')
    .argument('<trace>', 'a Standard Workload Format log (.swf, .swf.gz) or a CSV of jobs, or - for standard input')
    .addOption(filesOption().makeOptionMandatory(false))
    .option('--until <time>', 'stop this long after the first submission, such as 2d')
    .option('--schedule <path>', 'write a CSV with a row for each job that started')
    .action(simulateTrace);
}
