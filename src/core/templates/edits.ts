import type { VariableEdits } from '../../model/kinds/template.ts';
import { own } from '../../model/records.ts';

type Values = Record<string, string>;

/** Changes `variables` in place. */
export function applyEdits(variables: Values, edits: VariableEdits = {}): void {
  for (const [name, value] of Object.entries(edits)) {
    if (value === null) delete variables[name];
    else variables[name] = value;
  }
}

export function editsBetween(before: Values, after: Values): VariableEdits {
  const changed = Object.entries(after).filter(([name, value]) => own(before, name) !== value);
  const removed = Object.keys(before).filter((name) => !Object.hasOwn(after, name));
  return Object.fromEntries([...changed, ...removed.map((name) => [name, null])]);
}
