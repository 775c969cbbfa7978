import { VARIABLE } from '../../model/kinds/template.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Reason } from '../../model/problems.ts';

/** Why part of a template is left out on a host. */
export interface Fault extends Reason {
  variable?: string;
}

/** A variable's value, as one template sees it on one host. */
export type LookUp = (name: string) => string | Fault;

export const isFault = (value: unknown): value is Fault =>
  typeof value === 'object' && value !== null && 'code' in value;

export const MOST_EXPANDED = 2 * LIMITS.templateBytes;
export const TOO_LARGE: Fault = { code: 'too-large', message: `expands to more than ${MOST_EXPANDED} characters` };

export const quoted = (text: string): string => JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);

const REFERENCE = new RegExp(String.raw`^\^(?:(${VARIABLE})|\{(${VARIABLE})\})$`);

/** The variable that `word` stands for. In OVN a reference is a whole word, and never part of one. */
export function referenceIn(word: string): string | undefined {
  const [, bare, braced] = REFERENCE.exec(word) ?? [];
  return bare ?? braced;
}

export const badReference = (word: string): Fault => ({
  code: 'bad-reference',
  message: `${quoted(word)} is not a reference: OVN takes ^NAME only as a whole address, port or word`,
});

export const nestedReference = (variable: string): Fault => ({
  code: 'nested-reference',
  message: `${variable} holds a reference, and values are not expanded in turn`,
  variable,
});
