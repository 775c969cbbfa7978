import { HOUR, SECOND } from '../../model/quantity.ts';
import { cpuTimeOf, type Figures, figuresOf, largest, mean, spanOf, utilizationOf, waitOf } from './figures.ts';
import { isDynamic, type Portion, portionsOf } from './shares.ts';
import type { Outcome, Run, Skipped } from './trace.ts';

export interface Standing extends Omit<Portion, 'runs'> {
  started: number;
  cpuHours: number;
  meanWaitS: number;
  maxWaitS: number;
}

/** All that a simulation tells. It is what `--json` prints. */
export interface Results extends Figures {
  queued: number;
  /** Of the cpus that quotas leave, where quotas take some and leave some. */
  dynamicUtilization?: number;
  skippedFor: Skipped[];
  projects: Standing[];
  users: Standing[];
}

export const dynamicRuns = ({ runs, pool }: Outcome): Run[] => runs.filter(({ job }) => isDynamic(pool.projects, job));

function standingOf({ runs, ...portion }: Portion): Standing {
  const waits = runs.map(waitOf);
  return {
    ...portion,
    started: runs.length,
    cpuHours: cpuTimeOf(runs) / 1000 / HOUR,
    meanWaitS: mean(waits) / SECOND,
    maxWaitS: largest(waits) / SECOND,
  };
}

export function resultsOf(outcome: Outcome): Results {
  const { runs, queued, skipped, pool } = outcome;
  const standings = portionsOf(outcome).map(standingOf);
  const isDivided = pool.dynamicCpu > 0 && pool.dynamicCpu < pool.cpu;
  return {
    ...figuresOf(outcome),
    queued: queued.length,
    dynamicUtilization: isDivided ? utilizationOf(dynamicRuns(outcome), pool.dynamicCpu, spanOf(runs)) : undefined,
    skippedFor: skipped,
    projects: standings.filter(({ user }) => user === undefined),
    users: standings.filter(({ user }) => user !== undefined),
  };
}
