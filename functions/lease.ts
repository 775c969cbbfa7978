import type { Services } from '../src/control/ports.ts';
import { lookAtLease } from '../src/control/tickets/lease.ts';
import { lookAtUpgrade } from '../src/control/tickets/upgrade.ts';
import { type LeaseWatch, leaseWatch } from '../src/model/manifest.ts';
import { deployed, type Handler, onEvent } from './triggers.ts';

export function create(services: Services): Handler<unknown, LeaseWatch> {
  return onEvent(services, (event) => {
    const watch = leaseWatch.parse(event);
    return watch.upgrade ? lookAtUpgrade(services, watch) : lookAtLease(services, watch);
  });
}

export const handler = deployed(create);
