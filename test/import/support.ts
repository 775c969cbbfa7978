import { figuresOf } from '../../src/core/zones/figures.ts';
import { ZoneTree } from '../../src/core/zones/tree.ts';
import { readTopology } from '../../src/import/formats.ts';
import { topologySpec } from '../../src/model/kinds/topology.ts';

/** Imports text, and holds the result to the schema. `between` gives the figures of hosts, by address. */
export function imported(text, options) {
  const { spec, notes } = readTopology(text, options);
  const tree = new ZoneTree(topologySpec.parse(JSON.parse(JSON.stringify(spec))));
  return {
    spec,
    notes: notes.join('\n'),
    addresses: tree.hosts.map(({ address }) => address),
    tree,
    between: (...hosts) =>
      figuresOf(
        hosts.map((host) => tree.host(host)),
        1,
      ),
  };
}

export function faultOf(text, options) {
  try {
    readTopology(text, options);
  } catch (error) {
    if (!error.faults) throw error;
    return error.faults.map(({ line, field, message }) => `${line}: ${field}: ${message}`).join('\n');
  }
  return 'accepted';
}
