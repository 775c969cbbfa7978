import { z } from 'zod';
import { containerEntry } from '../containers.ts';
import { ec2Entry } from '../ec2.ts';
import * as field from '../fields.ts';
import { LIMITS } from '../limits.ts';
import { namesWhatBoots, openstackEntry } from '../openstack.ts';
import { own } from '../records.ts';
import { ports } from '../way-in.ts';
import { probe } from './probe.ts';

const parameterName = field.variableName.refine((name) => !/^(PATH|HOME|PORT|FAIRSLICE_.*)$/.test(name), {
  error: ({ input }) => `${input} is set by the runner`,
});

export const parameters = field.recordOf(parameterName, field.text, LIMITS.parameters);

/** The name of a secret, by the variable that gets its value. */
export const secrets = field.recordOf(parameterName, field.name, LIMITS.secretsPerGroup);

export const processEntry = z.strictObject({
  command: z.array(field.text).min(1).max(LIMITS.commandWords),
  directory: field.text.optional(),
});

export const imageSpec = z.strictObject({
  parameters: parameters.optional(),
  ports: ports.optional(),
  probe: probe.optional(),
  process: processEntry.optional(),
  container: containerEntry.optional(),
  openstack: openstackEntry.refine(namesWhatBoots, { path: ['image'], error: 'is required' }).optional(),
  ec2: ec2Entry.optional(),
});

export type ImageSpec = z.infer<typeof imageSpec>;

/** The simulated driver starts nothing, so it takes any image. */
export const driversOf = (image: ImageSpec): field.DriverName[] =>
  field.DRIVERS.filter((driver) => driver === 'simulated' || own<unknown>(image, driver) !== undefined);
