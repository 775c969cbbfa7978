import type { ApiResponse } from '../../model/api.ts';
import { FUNCTIONS, TASK_NAMES, TASKS, type TaskName } from '../../model/manifest.ts';
import { listChoices } from '../../model/problems.ts';
import { DAY, formatInstant, formatTime, SECOND } from '../../model/quantity.ts';
import { suspendRequest, type TaskInfo, type TaskRun } from '../../model/tasks.ts';
import { requireOperator } from '../access/rights.ts';
import { bodyOf, type Call, Denied, ok, okUnless } from '../api/call.ts';
import type { Services } from '../ports.ts';
import { expiring, IS_NEW, inParallel, waitBriefly } from '../storage/items.ts';
import { type RunItem, runKey, type TaskItem, taskKey } from './runs.ts';

/** For the clocks of two functions, and a last write. */
const MARGIN_MS = 15 * SECOND;

const shown = (run: TaskRun<number> | undefined): TaskRun | undefined => run && { ...run, at: formatInstant(run.at) };

export async function readTask({ store, tuning }: Services, name: TaskName): Promise<TaskInfo> {
  const { does, every, whileSuspended } = TASKS[name];
  const { suspended, lastRun, lastFailure } = (await store.get<TaskItem>('runners', taskKey(name))) ?? {};
  return {
    name,
    does,
    periodMs: every[tuning.stack] * SECOND,
    whileSuspended,
    suspended: suspended && { ...suspended, since: formatInstant(suspended.since) },
    lastRun: shown(lastRun),
    lastFailure: shown(lastFailure),
  };
}

function taskOf({ params }: Call): TaskName {
  const name = TASK_NAMES.find((each) => each === params.name);
  if (name) return name;
  throw new Denied(404, 'not-found', `there is no task "${params.name}" (${listChoices(TASK_NAMES)})`);
}

export async function listTasks({ services, principal }: Call): Promise<ApiResponse> {
  requireOperator(principal, 'list tasks');
  return ok({ items: await inParallel(TASK_NAMES, (name) => readTask(services, name)) });
}

export async function suspendTask(call: Call): Promise<ApiResponse> {
  const { services, principal } = call;
  requireOperator(principal, 'suspend a task');
  const name = taskOf(call);
  const { reason } = bodyOf(call, suspendRequest);
  const suspended = { by: principal.user, since: services.clock.now(), ...(reason && { reason }) };
  await services.store.update<TaskItem>('runners', taskKey(name), { suspended }, {});
  return ok(await readTask(services, name));
}

export async function resumeTask(call: Call): Promise<ApiResponse> {
  requireOperator(call.principal, 'resume a task');
  const name = taskOf(call);
  await call.services.store.update<TaskItem>('runners', taskKey(name), { suspended: undefined }, {});
  return ok(await readTask(call.services, name));
}

/** A task may outlast a request, so it is set off and not awaited. A repeated request sets it off again if it never began. */
export async function runTaskNow(call: Call): Promise<ApiResponse> {
  const { services, principal, requestId } = call;
  const { store, clock } = services;
  requireOperator(principal, 'run a task');
  const name = taskOf(call);
  const key = runKey(name, requestId);
  const read = async (): Promise<Partial<RunItem>> => (await store.get<RunItem>('runners', key)) ?? {};
  await store.put<RunItem>('runners', { ...key, ...expiring(clock.now() + DAY) }, IS_NEW);
  if ((await read()).startedAt === undefined) await services.launch(name, { request: requestId });

  const { startedAt: at, outcome } = await waitBriefly(services, read, (item) => item.outcome !== undefined);
  const tookMs = FUNCTIONS[name].timeoutSeconds * SECOND;
  if (outcome || at === undefined || clock.now() < at + tookMs + MARGIN_MS)
    return okUnless(!outcome, shown(outcome) ?? {});
  return ok(shown({ at, tookMs, error: `it crashed, or ran out of its ${formatTime(tookMs)}` }));
}
