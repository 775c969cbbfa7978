import { z } from 'zod';
import * as field from './fields.ts';
import { LIMITS } from './limits.ts';

const address = z.string().max(LIMITS.addressLength);
const port = z.int().min(0).max(65535);

export const outputs = z
  .record(field.name, z.union([z.string(), z.number(), z.boolean()]))
  .refine((all) => JSON.stringify(all).length <= LIMITS.outputBytes, `take more than ${LIMITS.outputBytes} bytes`);

/** What is known of a running instance at its site. It goes unchanged from the driver to the status, and ends with the run. */
export const published = z.object({
  address: address.optional(),
  port: port.optional(),
  ports: z.record(field.name, z.object({ protocol: z.enum(['tcp', 'udp']), address, port })).optional(),
  /** Where its runner serves SSH into it, and the key by which that runner is known. */
  shell: z.object({ address, port, hostKey: z.string().regex(/^[\w-]{1,64} [\w+/=]{1,800}$/) }).optional(),
  outputs: outputs.optional(),
  /** Only with a probe: whether it has passed. */
  ready: z.boolean().optional(),
  /** Why its probe fails, or its outputs cannot be read. */
  warning: z.string().max(LIMITS.addressLength).optional(),
});

export type Published = z.infer<typeof published>;

const FIELDS = Object.keys(published.shape) as (keyof Published)[];

/** Has every field, so that spreading it clears those that `source` lacks. */
export const publishedOf = (source: Published): Published =>
  Object.fromEntries(FIELDS.map((name) => [name, source[name]]));

export const UNPUBLISHED = publishedOf({});
