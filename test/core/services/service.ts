import { expand } from '../../../src/core/services/expand.ts';
import { compile } from '../../../src/core/services/graph.ts';
import { mapValues } from '../../../src/model/records.ts';

export const meta = { name: 'shop', namespace: 'physics' };

export const thing = (spec = {}) => ({ apiVersion: 'example.com/v1', kind: 'Thing', spec });

/** A service of components of a foreign kind, each given by its spec. */
export const things = (specs, rest = {}) => ({
  components: mapValues(specs, (spec) => ({ template: thing(spec) })),
  ...rest,
});

export function expanded(spec, inputs = {}) {
  const { value, problems } = compile(spec);
  if (problems) throw new Error(problems[0].message);
  return expand(value, { meta, ...inputs });
}
