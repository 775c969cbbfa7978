import { z } from 'zod';
import type { ApiResponse } from '../../model/api.ts';
import { outputProblems, type TemplateProblem } from '../../model/templates.ts';
import { bodyOf, type Call, ok } from '../api/call.ts';
import type { Services, Store } from '../ports.ts';
import { type RunnerItem, runnerKey } from '../runners/items.ts';
import { findRunner } from '../runners/registry.ts';
import { dueFor, inParallel, queryAll, sendHint } from '../storage/items.ts';
import { type Packed, pack, unpack } from '../storage/packed.ts';
import type { Marked } from './slices.ts';

/** What the runner of one zone could not write or reload. Its successor's report replaces it. */
interface ReportItem extends Marked {
  runner: string;
  problems?: Packed;
}

const reportsOf = (pool: string): string => `outputs#${pool}`;
const isServing = (runner: RunnerItem | undefined): runner is RunnerItem =>
  runner !== undefined && !runner.retired && runner.replacedIn === undefined;

async function keepReport(services: Services, runner: RunnerItem, problems: readonly TemplateProblem[]): Promise<void> {
  const { store, clock, randomId } = services;
  const { pool } = runner;
  const key = { pk: reportsOf(pool), sk: `zone ${runner.zone}` };
  if (problems.length === 0 && !(await store.get<ReportItem>('documents', key))?.problems) return;
  await store.put<ReportItem>('documents', {
    ...key,
    runner: runner.sk,
    problems: problems.length > 0 ? await pack(services, problems, { table: 'documents', ...key }) : undefined,
    mark: randomId(),
    ...dueFor('templates', pool, clock.now()),
  });
  await sendHint(services, 'templates', { pool, inputs: [{ source: 'document', ...key }] });
}

export async function takeReport(call: Call): Promise<ApiResponse> {
  const runner = await findRunner(call);
  const { problems } = bodyOf(call, z.object({ problems: outputProblems }));
  if (isServing(runner)) await keepReport(call.services, runner, problems);
  return ok({});
}

export async function readReports(
  store: Store,
  pool: string,
): Promise<{ zone: string; problems: TemplateProblem[] }[]> {
  const items = (await queryAll<ReportItem>(store, 'documents', reportsOf(pool))).filter(({ problems }) => problems);
  const reports = await inParallel(items, async ({ runner: id, problems }) => {
    const runner = await store.get<RunnerItem>('runners', runnerKey(id));
    if (!problems || !isServing(runner)) return [];
    return [{ zone: runner.zone, problems: await unpack<TemplateProblem[]>(store, problems) }];
  });
  return reports.flat();
}
