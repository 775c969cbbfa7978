import { z } from 'zod';
import type { Page } from './api.ts';
import * as field from './fields.ts';
import { LIMITS } from './limits.ts';
import type { Reason } from './problems.ts';
import { parseAmounts } from './quantity.ts';
import { sum } from './records.ts';

// The bodies of /v1/offers and /v1/calendar. docs/brokers.md and docs/bookings.md say what they mean.

export const OFFERS_PER_PAGE = 5000;
export const MOST_PERIODS = 200;
export const MOST_LISTED_BOOKINGS = 200;

const upTo = (most: number) => field.numeric(z.number().int().min(1).max(most));

const resources = field.resources.refine((asked) => sum(Object.values(parseAmounts(asked))) > 0, {
  error: 'must ask for more than 0 of something',
  when: ({ issues }) => issues.length === 0,
});

/** Whose view it is, and of which hosts. */
const view = z.strictObject({
  pool: field.name.optional(),
  project: field.name.optional(),
  zone: field.address.optional(),
  labels: field.labels.optional(),
});

export const offersQuery = view
  .extend({
    resources: resources.optional(),
    agent: field.name.optional(),
    driver: field.driver.optional(),
    image: field.name.optional(),
    startAt: field.instant.optional(),
    duration: field.duration.optional(),
    class: z.enum(['guaranteed', 'best-effort']).optional(),
    limit: upTo(LIMITS.hostsPerPool).optional(),
    /** The number of the first host to look at. */
    after: field.numeric(z.number().int().min(0)).optional(),
  })
  .refine((query) => query.startAt === undefined || query.class !== 'best-effort', {
    path: ['startAt'],
    error: 'a best-effort slice cannot be booked',
  });

export const calendarQuery = view
  .extend({
    from: field.instant.optional(),
    to: field.instant.optional(),
    /** With these, the answer says when `count` instances of that size first fit. */
    resources: resources.optional(),
    count: upTo(LIMITS.instancesPerSlice).optional(),
    duration: field.duration.optional(),
  })
  .refine(({ resources, count, duration }) => resources !== undefined || (count ?? duration) === undefined, {
    path: ['resources'],
    error: 'is needed with a count or a duration, to say what should fit',
  });

export type View = z.infer<typeof view>;
export type OffersQuery = z.infer<typeof offersQuery>;
export type CalendarQuery = z.infer<typeof calendarQuery>;

/** Memory and disk in bytes, and anything else in its own units. */
export type Figures = Record<string, number>;

export interface Offer {
  host: string;
  driver: field.DriverName;
  labels?: Readonly<Record<string, string>>;
  speed: number;
  /** What the project may take of it, for the whole time. */
  free: Figures;
  /** Later than was asked, where best-effort leases must first have their notice. */
  startsAt?: string;
  /** That it and every zone above it are up. */
  availability: number;
  /** Of its path to the top of the pool. No bandwidth means no limit. */
  delayMs: number;
  bitsPerSecond?: number;
}

export interface Offers extends Page<Offer> {
  from: string;
  to: string;
  /** What the project's quota, or the dynamic part, leaves for that whole time. Best effort is bound by neither. */
  allowance?: Figures;
  /** Why no host is offered, where the cause is not the hosts. */
  reason?: Reason;
}

export interface Period {
  from: string;
  to: string;
  /** The least that is free at any moment of it, on all the hosts together. */
  free: Figures;
  /** As much of that as the project's quota, or the dynamic part, leaves. */
  allowance: Figures;
}

export interface Booking {
  project: string;
  slice: string;
  from: string;
  to: string;
  holds: Figures;
}

export interface Calendar {
  /** The chosen hosts that take the project's work, and how much of them is open to it. */
  hosts: number;
  capacity: Figures;
  periods: Period[];
  /** There were more changes than periods, so that each period has the least of several. */
  coarse?: true;
  /** The caller's own, the first to begin first. */
  bookings: Booking[];
  unlistedBookings?: number;
  firstFit?: { at: string; reason?: undefined } | { at?: undefined; reason: Reason };
}
