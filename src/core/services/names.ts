import type { ComponentTemplate, ServiceSpec } from '../../model/kinds/service.ts';
import type { Problem } from '../../model/problems.ts';
import { own } from '../../model/records.ts';
import { didYouMean } from '../../model/spelling.ts';
import { fixedSteps, type Reference } from './syntax.ts';

const META_FIELDS = ['name', 'namespace', 'project', 'labels', 'uid'];
const COMPONENT_FIELDS = ['status', 'spec', 'metadata'];

/** What an expression may begin with. */
export const namesOf = ({ components, properties }: ServiceSpec): string[] => [
  ...new Set([...Object.keys(components), ...Object.keys(properties ?? {}), 'meta', 'replicas']),
];

/** Names that would mean two things. A property may be called `replicas`, and is then its default. */
export function reservedNames({ components, properties }: ServiceSpec): Problem[] {
  const taken = (field: string, names: object, words: string[]): Problem[] =>
    words
      .filter((name) => Object.hasOwn(names, name))
      .map((name) => ({
        path: ['spec', field, name],
        message: `${name} already has a meaning in expressions; choose another name`,
      }));
  return [
    ...taken('components', components, ['meta', 'replicas']),
    ...taken('properties', properties ?? {}, ['meta', ...Object.keys(components)]),
  ];
}

function whyNotOfComponent(name: string, template: ComponentTemplate, [field, key]: string[]): string | undefined {
  if (field === undefined) return `${name} is a component; name a value of it, like ${name}.status.address`;
  if (!COMPONENT_FIELDS.includes(field)) return `a component has no "${field}"${didYouMean(field, COMPONENT_FIELDS)}`;
  if (template.kind === 'Slice' && field === 'status' && key === 'tickets')
    return 'tickets never flow into expressions';
  return undefined;
}

/** Why a reference can never have a value, as far as the service alone tells. */
export function whyUnknown(reference: Reference, spec: ServiceSpec): string | undefined {
  const { root } = reference;
  const steps = fixedSteps(reference);
  const [field] = steps;
  const component = own(spec.components, root);
  if (component) return whyNotOfComponent(root, component.template, steps);
  if (root === 'meta' && field !== undefined && !META_FIELDS.includes(field))
    return `meta has no "${field}"${didYouMean(field, META_FIELDS)}`;
  const names = namesOf(spec);
  if (names.includes(root)) return undefined;
  const bare = root === 'metadata' ? `meta.${field}` : steps.findLast((step) => names.includes(step));
  const isPrefixed = bare && ['properties', 'components', 'spec', 'metadata'].includes(root);
  return `no component or property is called "${root}"${isPrefixed ? `; did you mean ${bare}?` : didYouMean(root, names)}`;
}
