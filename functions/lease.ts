import type { Services } from '../src/control/ports.ts';
import { lookAt } from '../src/control/tickets/upgrade.ts';
import { type LeaseWatch, leaseWatch } from '../src/model/manifest.ts';
import { deployed, type Handler, onEvent } from './triggers.ts';

export function create(services: Services): Handler<unknown, LeaseWatch> {
  return onEvent(services, (event) => lookAt(services, leaseWatch.parse(event)));
}

export const handler = deployed(create);
