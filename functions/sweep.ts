import type { Services } from '../src/control/ports.ts';
import { Sweeper } from '../src/control/sweep/sweeper.ts';
import { deployed, onSchedule, type TaskHandler } from './triggers.ts';

export function create(services: Services): TaskHandler {
  const sweeper = new Sweeper(services);
  return onSchedule(services, 'sweep', (asked) => sweeper.run(asked));
}

export const handler = deployed(create);
