import type { Job, Run } from '../src/core/simulation/trace.ts';

// The yardstick: first come, first served, with EASY backfill. It shares no code with the scheduler.

/** When the first in line is sure to fit, going by what was asked for, and how many cpus it will leave over. */
function reservation(first: Job, running: readonly Run[], free: number): { at: number; spare: number } {
  const dueAt = ({ job, startAt }: Run): number => startAt + job.durationMs;
  for (const at of running.map(dueAt).sort((a, b) => a - b)) {
    const spare = running.reduce((cpus, run) => cpus + (dueAt(run) <= at ? run.job.count : 0), free - first.count);
    if (spare >= 0) return { at, spare };
  }
  throw new Error(`job ${first.id} is larger than the machine`);
}

/** Schedules jobs of one-cpu instances, which are in the order of their submission. */
export function easyBackfill(jobs: readonly Job[], cpus: number): Run[] {
  const runs: Run[] = [];
  let running: Run[] = [];
  let waiting: Job[] = [];
  for (let next = 0; runs.length < jobs.length; ) {
    const now = Math.min(jobs[next]?.submitAt ?? Number.POSITIVE_INFINITY, ...running.map(({ endAt }) => endAt));
    running = running.filter(({ endAt }) => endAt > now);
    for (let job = jobs[next]; job?.submitAt === now; job = jobs[++next]) waiting.push(job);

    let free = running.reduce((left, { job }) => left - job.count, cpus);
    let held: { at: number; spare: number } | undefined;
    waiting = waiting.filter((job) => {
      if (job.count > free) {
        held ??= reservation(job, running, free);
        return true;
      }
      if (held && now + job.durationMs > held.at) {
        if (job.count > held.spare) return true;
        held.spare -= job.count;
      }
      const run = { job, startAt: now, endAt: now + Math.min(job.runtimeMs, job.durationMs), hosts: [], rate: 0 };
      running.push(run);
      runs.push(run);
      free -= job.count;
      return false;
    });
  }
  return runs;
}
