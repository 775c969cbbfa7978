import type { Services } from '../src/control/ports.ts';
import { lookAtLease } from '../src/control/tickets/lease.ts';
import { type LeaseWatch, leaseWatch } from '../src/model/manifest.ts';
import { deployed, type Handler, onEvent } from './triggers.ts';

export function create(services: Services): Handler<unknown, LeaseWatch> {
  return onEvent(services, (event) => lookAtLease(services, leaseWatch.parse(event)));
}

export const handler = deployed(create);
