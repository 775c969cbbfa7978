import { z } from 'zod';
import * as field from './fields.ts';
import type { Published } from './published.ts';
import { INSTANCE_ID } from './runners.ts';

export const PASS = /^[0-9a-z]{32,80}$/;

/** As `ssh` has it. */
export const NO_EXIT_CODE = 255;

export const shellRequest = z.strictObject({ group: field.name.optional(), index: z.int().min(0).optional() });
export type ShellRequest = z.infer<typeof shellRequest>;

/** Lets its holder into one instance, for a minute. It is the password of an SSH login as `instance`. */
export interface Pass extends NonNullable<Published['shell']> {
  instance: string;
  pass: string;
}

export const passCheck = z.object({ instance: z.string().regex(INSTANCE_ID), pass: z.string().regex(PASS) });
export type PassCheck = z.infer<typeof passCheck>;
