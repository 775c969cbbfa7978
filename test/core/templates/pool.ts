import { factsOf } from '../../../src/core/templates/built-ins.ts';
import { renderingOf } from '../../../src/core/templates/catalog.ts';
import { catalogOfFiles } from '../../../src/core/templates/documents.ts';
import { ZoneTree } from '../../../src/core/zones/tree.ts';

const hostsOf = (site) =>
  [1, 10].map((n) => ({ name: `h${n}`, hostname: `h${n}.example`, ip: `192.0.${site}.${n}`, resources: { cpu: 1 } }));
export const tree = new ZoneTree({ zones: ['a', 'b'].map((name, i) => ({ name, hosts: hostsOf(i) })) });

/** `physics/web` is a project's. */
const named = (kind, id, spec) => {
  const [name, project] = id.split('/').reverse();
  return { kind, metadata: { name, project }, spec };
};

export const variables = (id, zone, values, more = {}) => named('Variables', id, { zone, variables: values, ...more });
export const template = (id, spec) => named('Template', id, spec);
export const project = (name, templates) => named('Project', name, { templates });

export const render = (documents, address = 'a.h1') =>
  renderingOf(catalogOfFiles(documents, address).expand(factsOf(tree.host(address))));
