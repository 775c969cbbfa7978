import { type Amounts, isSize } from '../../model/quantity.ts';
import { mapValues } from '../../model/records.ts';
import type { TicketResource } from '../../model/tickets.ts';

/** A bucket holds a tenth of a second of its rate, which is the period in which Linux meters cpu time by default. */
const BURSTS_PER_SECOND = 10;

const bucket = (rate: number, unit: string): TicketResource => ({ rate, burst: rate / BURSTS_PER_SECOND, unit });

/** Amounts as a driver would enforce them: token buckets for what flows, and limits on what is held. */
export const resourcesOf = (amounts: Amounts): Record<string, TicketResource> =>
  mapValues(amounts, (amount, resource) => {
    if (resource === 'cpu') return bucket(amount, 'cpu-ms');
    if (resource === 'bandwidth') return bucket(amount * 1000, 'bit');
    return isSize(resource) ? { limit: amount, unit: 'byte' } : { limit: amount / 1000, unit: 'count' };
  });
