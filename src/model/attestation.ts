import { z } from 'zod';
import * as field from './fields.ts';
import { sliceSpec } from './kinds/slice.ts';
import { topologySpec } from './kinds/topology.ts';

/** The ticket key signs these too, and this keeps either from passing for the other. */
export const ATTESTATION_TYPE = 'fairslice-attestation+jwt';

export const sliceUid = z.string().regex(/^[0-9a-z]{1,64}$/, 'is not a uid');

/** One placement of a slice, as things stood when it was granted. It has no real name of a zone or host. */
export const evidence = z.object({
  at: z.iso.datetime(),
  cause: z.enum(['grant', 'growth', 'replacement']),
  attempt: z.number(),
  /** Of the first instance that it added. A slice's first placement has 0. */
  serial: z.number().int().min(0),
  /** The slice's spec, cut down to its counts and its rules. */
  rules: sliceSpec,
  /** The part of the tree that the instances lie in, with what the rules need of it. */
  topology: topologySpec,
  /** Those that it added, and those that stayed. */
  instances: z.array(z.object({ group: field.name, index: z.number(), host: field.address })),
});

const verdict = z.object({
  rule: z.string(),
  over: z.string(),
  groups: z.array(z.string()),
  asked: z.union([z.string(), z.number()]),
  met: z.boolean(),
  /** For a bound: milliseconds, bits a second or a probability. `null` is an unlimited bandwidth. */
  found: z.number().nullable().optional(),
});

/** The signed claims. `iat` is in seconds since 1970, as in any JWT. */
export const attestation = z.object({
  iat: z.number(),
  project: z.string(),
  slice: z.string(),
  uid: z.string(),
  /** Whether `placements` goes back to the slice's first. It always ends with the latest. */
  complete: z.boolean(),
  placements: z.array(evidence.extend({ verdicts: z.array(verdict) })).min(1),
});

export type Evidence = z.infer<typeof evidence>;
export type Verdict = z.infer<typeof verdict>;
export type Attestation = z.infer<typeof attestation>;
