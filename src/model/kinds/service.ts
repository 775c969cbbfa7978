import { z } from 'zod';
import * as field from '../fields.ts';
import { LIMITS } from '../limits.ts';
import { upgradeSpec } from './upgrade.ts';

/** The format's authors published it under both of these. */
export const SERVICE_API_VERSIONS = ['gnfo.ibm.com/v2alpha1', 'gnforchestrator.ibm.com/v2alpha1'] as const;

const anyMap = z.record(z.string(), z.unknown());

const literal = field.text.refine((text) => !text.includes('[%'), 'must be written out, with no expression');

/** The rest is checked as a document of its kind, once its expressions have values. */
const template = z.looseObject({ apiVersion: literal, kind: literal, metadata: anyMap.optional() });

export const replicas = field.numeric(z.number().int().min(0).max(LIMITS.instancesPerSlice));

const bounds = {
  min: replicas.optional(),
  max: replicas,
  target: field.numeric(z.number().positive()),
  downAfter: field.duration.optional(),
};

const reading = field.numeric(z.number());

/** `autoscale` with its expressions filled in. A metric that has no value yet is left out. */
export const scaling = z
  .strictObject({ ...bounds, metric: z.preprocess((value) => [value].flat(), z.array(reading)).optional() })
  .refine(({ min = 1, max }) => min <= max, { path: ['max'], error: 'is less than min, which is 1 unless given' });

const given = z.union([z.string(), z.number()]);

const autoscale = z.strictObject({
  min: given.optional(),
  max: given,
  target: given,
  downAfter: given.optional(),
  metric: field.text.refine(
    (text) => text.includes('[%'),
    'must be an expression, like "[% web.status.instances.outputs.load %]"',
  ),
});

export const serviceFields = {
  properties: field.recordOf(z.string().min(1).max(LIMITS.nameLength), z.unknown(), LIMITS.properties).nullish(),
  replicas: replicas.optional(),
  duration: field.duration.optional(),
  autoscale: autoscale.optional(),
  upgrade: upgradeSpec.optional(),
  components: field
    .recordOf(field.name, z.strictObject({ template }), LIMITS.components)
    .refine((components) => Object.keys(components).length > 0, 'must have at least one component'),
  statusTemplate: anyMap
    .refine((fields) => !Object.hasOwn(fields, 'lifecycle'), {
      path: ['lifecycle'],
      error: 'is written by Fairslice; choose another name',
    })
    .nullish(),
};

export const isSmallEnough = (spec: object): boolean => JSON.stringify(spec).length <= LIMITS.serviceBytes;
export const TOO_LARGE = `takes more than ${LIMITS.serviceBytes / 1024} KiB`;

export const serviceSpec = z.strictObject(serviceFields).refine(isSmallEnough, TOO_LARGE);

export type Scaling = z.infer<typeof scaling>;
export type ServiceSpec = z.infer<typeof serviceSpec>;
export type ComponentTemplate = z.infer<typeof template>;
