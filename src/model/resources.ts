import { z } from 'zod';
import type { Metadata } from './documents.ts';
import * as field from './fields.ts';
import { LIMITS } from './limits.ts';

// A resource is a document of a kind that is not Fairslice's own. Only its envelope is checked.

export interface Resource {
  apiVersion: string;
  kind: string;
  metadata: Metadata & { annotations?: Record<string, string> };
  spec?: Record<string, unknown>;
  /** Such as the `data` of a ConfigMap. */
  [other: string]: unknown;
}

/** A kind and its group, such as `Ping.ping.example.com`. All versions of a kind share one set of names. */
export type ResourceKind = `${string}.${string}`;

/** Stands for the group that Kubernetes leaves unnamed, that of `apiVersion: v1`. */
const CORE = 'core';

/** Only Kubernetes has groups without a dot, so any other is a slip of the hand. */
const SHORT_GROUPS = 'apps|autoscaling|batch|policy';
const LABEL = '[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?';
const GROUP = String.raw`(?:${SHORT_GROUPS}|${LABEL}(?:\.${LABEL}){1,8})`;
const KIND = `[A-Z][A-Za-z0-9]{0,${LIMITS.nameLength - 1}}`;

const API_VERSION_FORM = new RegExp(`^(?:v1|${GROUP}/${LABEL})$`);
export const isForeignVersion = (apiVersion: unknown): apiVersion is string =>
  typeof apiVersion === 'string' && apiVersion.length <= LIMITS.addressLength && API_VERSION_FORM.test(apiVersion);

export const kindName = z
  .string()
  .regex(new RegExp(`^${KIND}$`), 'must be letters and digits, and begin with a capital, like Ping');

const QUALIFIED_FORM = new RegExp(String.raw`^${KIND}(?:\.(?:${CORE}|${GROUP}))?$`);

/** The kinds of the core group that live in a namespace. */
const CORE_KINDS =
  /^(ConfigMap|Endpoints|Event|LimitRange|PersistentVolumeClaim|Pod|PodTemplate|ReplicationController|ResourceQuota|Service|ServiceAccount)$/;

/** A kind as people name one. Only those of the core group go without a group, since for any other that is an oversight. */
export const resourceKind = z
  .string()
  .max(LIMITS.addressLength)
  .regex(QUALIFIED_FORM, {
    abort: true,
    error: ({ input }) => `"${input}" is not a kind and its group, like Ping.ping.example.com or Deployment.apps`,
  })
  .refine((kind) => isResourceKind(kind) || CORE_KINDS.test(kind), {
    error: ({ input }) => `${input} needs its group, like Deployment.apps or Ping.ping.example.com; that of v1 is core`,
  })
  .transform((kind) => (isResourceKind(kind) ? kind : (`${kind}.${CORE}` as const)));

export const isResourceKind = (kind: string): kind is ResourceKind => kind.includes('.');

export const groupOf = (apiVersion: string): string =>
  apiVersion.includes('/') ? apiVersion.replace(/\/.*/, '') : CORE;

export const qualify = ({ apiVersion, kind }: { apiVersion: string; kind: string }): ResourceKind =>
  `${kind}.${groupOf(apiVersion)}`;

/** `Ping` of `Ping.ping.example.com`. */
export const bareKind = (kind: string): string => kind.replace(/\..*/, '');

/** Whether a word names a kind: in any letter case, singular or plural, with its group or without. */
export function namesKind(word: string, kind: ResourceKind): boolean {
  const [typed, lower] = [word.toLowerCase(), kind.toLowerCase()];
  const noun = bareKind(lower);
  const forms = [noun, `${noun}s`, `${noun}es`, noun.replace(/y$/, 'ies')];
  return forms.some((form) => typed === form || typed === form + lower.slice(noun.length));
}

export const annotations = field.recordOf(z.string().min(1).max(LIMITS.addressLength), field.text, LIMITS.labels);

export const finalizers = z
  .array(z.string().regex(/^[\w./-]{1,255}$/, 'must be letters, digits and _ . / -, like example.com/cleanup'))
  .max(LIMITS.finalizers);

/** The service that made a document: the key of its item, its uid, and whether a member other than its owner wrote it. */
export const maker = z.object({
  pk: z.string().max(1024),
  sk: z.string().max(255),
  uid: z.string().max(64),
  borrowed: z.literal(true).optional(),
});
export type Maker = z.infer<typeof maker>;
