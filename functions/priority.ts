import type { Services } from '../src/control/ports.ts';
import { rankPools } from '../src/control/priority/rankings.ts';
import { deployed, onSchedule, type TaskHandler } from './triggers.ts';

export function create(services: Services): TaskHandler {
  return onSchedule(services, 'priority', () => rankPools(services));
}

export const handler = deployed(create);
