import { VARIABLE } from '../../model/kinds/template.ts';
import type { Template } from '../../model/templates.ts';
import { type Fault, isFault, type LookUp, MOST_EXPANDED, TOO_LARGE } from './values.ts';

/** `^NAME`, `^{NAME}` where letters follow or the name has dots, and `^^` for a plain caret. */
const REFERENCE = new RegExp(String.raw`\^(?:\^|([A-Za-z_]\w*)|\{(${VARIABLE})\})`, 'g');

/** The folder, within a host's, that holds a project's files. */
export const folderOf = (project: string): string => `projects/${project}`;

export const pathOf = ({ project }: Template, path: string): string =>
  project === undefined ? path : `${folderOf(project)}/${path}`;

/** Values are not expanded in turn. */
export function expandText(text: string, lookUp: LookUp): string | Fault[] {
  const faults = new Map<string, Fault>();
  let length = text.length;
  const expanded = text.replace(REFERENCE, (_match, bare?: string, braced?: string) => {
    const name = bare ?? braced;
    const value = name === undefined ? '^' : lookUp(name);
    length += isFault(value) ? 0 : value.length;
    if (isFault(value)) faults.set(value.message, value);
    else if (length <= MOST_EXPANDED) return value;
    else faults.set('', TOO_LARGE);
    return '';
  });
  return faults.size === 0 ? expanded : [...faults.values()];
}
