import { z } from 'zod';
import * as field from '../fields.ts';
import { LIMITS } from '../limits.ts';
import { parseTime } from '../quantity.ts';

const path = field
  .textUpTo(LIMITS.addressLength)
  .refine((text) => /^\/[!-~]*$/.test(text), 'must begin with / and have no spaces or accents, like /health');

/** How a runner tells that an instance works: it accepts a connection or, with `http`, answers a GET of that path. */
export const probe = z.strictObject({
  port: field.name.optional(),
  http: path.optional(),
  every: field.duration.optional(),
  failures: field.numeric(z.number().int().min(1).max(1000)).optional(),
  startWithin: field.duration.optional(),
});

export type ProbeSpec = z.infer<typeof probe>;

export const timingOf = ({ every = '5s', failures = 3, startWithin = '5m' }: ProbeSpec) => ({
  everyMs: parseTime(every),
  failures,
  startWithinMs: parseTime(startWithin),
});
