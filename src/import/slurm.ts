import { TOO_MANY_HOSTS } from '../model/kinds/topology.ts';
import { LIMITS } from '../model/limits.ts';
import { parseBandwidth, QuantityError } from '../model/quantity.ts';
import { ensure, must, sum } from '../model/records.ts';
import { chosenReadings, quantityFrom, type Reading } from './attributes.ts';
import { fault, type ImportOptions, type Inventory, noteOn, sizesFor, type ZoneFigures } from './inventory.ts';
import { distinctNames } from './names.ts';
import { NO_WAY, partsOf } from './parts.ts';
import { type Definition, readDefinitions } from './slurm-conf.ts';

// Slurm's switches as a tree. A fabric need not be one, so whatever has several parents goes under the first.

/** From the bottom up. */
const TIERS = ['leaf', 'spine', 'core'];

class Fabric {
  readonly #byName = new Map<string, Definition>();
  readonly #heights = new Map<Definition, number>();
  readonly #parents = new Map<Definition, Definition>();
  /** The first switch of each node. */
  readonly homes = new Map<string, Definition>();
  readonly sharedNodes = new Set<string>();
  readonly sharedSwitches = new Set<string>();
  /** Pairs of switches that a cable or a node joins. */
  readonly joints: [Definition, Definition][] = [];
  readonly height: number;

  constructor(definitions: readonly Definition[]) {
    for (const each of definitions) {
      const first = ensure(this.#byName, each.name, () => each);
      if (first !== each) throw fault(`${each.name} is also defined on line ${first.line}`, each.line, each.kind);
    }
    for (const each of definitions) {
      this.#heightOf(each, []);
      for (const child of this.#childrenOf(each)) {
        if (ensure(this.#parents, child, () => each) !== each) this.sharedSwitches.add(child.name);
        this.joints.push([each, child]);
      }
      for (const node of each.nodes) {
        const home = ensure(this.homes, node, () => each);
        if (home === each) continue;
        this.sharedNodes.add(node);
        this.joints.push([each, home]);
      }
      if (this.homes.size > LIMITS.hostsPerPool) throw fault(`it ${TOO_MANY_HOSTS}`, each.line);
    }
    const tops = [...new Set(this.homes.values())].map((leaf) => this.#heightOf(this.#topOf(leaf), []));
    this.height = tops.reduce((most, height) => Math.max(most, height), 0);
  }

  /**
   * A switch for each level, from the top down to `leaf`. One that lacks a level above it stands in for that level
   * too, since hosts that hung higher in the tree would pass for being on different leaves.
   */
  pathTo(leaf: Definition): Definition[] {
    const path: Definition[] = [];
    for (let at = leaf; path.length < this.height; path.unshift(at)) {
      const parent = this.#parents.get(at);
      if (parent && this.#heights.get(parent) === path.length + 1) at = parent;
    }
    return path;
  }

  #topOf(definition: Definition): Definition {
    const parent = this.#parents.get(definition);
    return parent ? this.#topOf(parent) : definition;
  }

  #childrenOf({ switches, line }: Definition): Definition[] {
    return switches.map((name) => {
      const child = this.#byName.get(name);
      if (!child) throw fault(`no line defines the switch ${name}`, line, 'Switches');
      return child;
    });
  }

  #heightOf(definition: Definition, above: readonly Definition[]): number {
    const refuse = (message: string): Error => fault(message, definition.line, 'Switches');
    const tooDeep = (): Error => refuse(`switches are nested more than ${LIMITS.zoneDepth} deep`);
    return ensure(this.#heights, definition, () => {
      const path = [...above, definition];
      if (above.includes(definition)) {
        const cycle = path.slice(above.indexOf(definition)).map(({ name }) => name);
        throw refuse(`the switches form a cycle: ${cycle.join(' → ')}`);
      }
      if (path.length > LIMITS.zoneDepth) throw tooDeep();
      const below = this.#childrenOf(definition).reduce((most, one) => Math.max(most, this.#heightOf(one, path)), 0);
      if (below >= LIMITS.zoneDepth) throw tooDeep();
      return below + 1;
    });
  }
}

function bandwidthOf({ linkSpeed, line }: Definition, reading: Reading<string> | undefined): string | undefined {
  if (linkSpeed === undefined || reading?.use !== 'bandwidth') return undefined;
  try {
    return quantityFrom(linkSpeed, reading, parseBandwidth);
  } catch (error) {
    throw error instanceof QuantityError ? fault(error.message, line, 'LinkSpeed') : error;
  }
}

/** Slurm lets no job span two fabrics. These are the switches outside the one with the most nodes. */
function otherFabrics(definitions: readonly Definition[], { joints }: Fabric): Set<Definition> {
  const parts = partsOf(definitions, joints).map((part) => ({
    part,
    size: sum(part.map(({ nodes }) => nodes.length)),
  }));
  const [, ...others] = parts.sort((a, b) => b.size - a.size);
  return new Set(others.flatMap(({ part }) => part));
}

function namesFor(texts: readonly string[], fallback: string): (text: string) => string {
  const names = new Map(distinctNames(texts, fallback).map((name, i) => [texts[i], name]));
  return (text) => must(names.get(text), `name for ${text}`);
}

export function readSlurmTopology(text: string, options: ImportOptions): Inventory {
  const speed = chosenReadings(options.columns ?? [], ['LinkSpeed'], ['bandwidth', 'ignore']).get('linkspeed');
  const { definitions, hasBlockSizes } = readDefinitions(text);
  const kind = definitions[0]?.kind ?? '';
  const odd = definitions.find((each) => each.kind !== kind);
  if (odd) throw fault(`the file began with ${kind}, and Slurm reads one kind of topology`, odd.line, odd.kind);
  const fabric = new Fabric(definitions);
  if (fabric.homes.size === 0) throw fault('no line has Nodes', 1);

  const isTree = kind === 'SwitchName';
  const tiers = Array.from({ length: fabric.height }, (_, i) => TIERS[i] ?? `tier${i + 1}`);
  const levels = isTree ? tiers.reverse() : [kind.replace('Name', '').toLowerCase()];
  const written = definitions.map(({ name }) => name);
  const [zoneName, hostName] = [namesFor(written, 'switch'), namesFor([...fabric.homes.keys()], 'node')];
  const paths = new Map([...new Set(fabric.homes.values())].map((leaf) => [leaf, fabric.pathTo(leaf)]));
  const namesTo = (path: readonly Definition[]): string[] => path.map(({ name }) => zoneName(name));
  const cutOff = isTree ? otherFabrics(definitions, fabric) : new Set();
  const zones = new Map<string, ZoneFigures>();
  for (const path of paths.values()) {
    path.forEach((each, depth) => {
      const figures = depth === 0 && cutOff.has(each) ? NO_WAY : { bandwidth: bandwidthOf(each, speed) };
      zones.set(namesTo(path.slice(0, depth + 1)).join('.'), figures);
    });
  }

  const { resources, notes: sizeNotes } = sizesFor(options);
  const hosts = [...fabric.homes].map(([node, leaf]) => ({
    zones: namesTo(must(paths.get(leaf), 'path')),
    host: { name: hostName(node), ...(hostName(node) !== node && { hostname: node }), resources },
  }));
  const used = new Set([...paths.values()].flat());
  const roots = new Set([...paths.values()].map(([top]) => top));
  const repeated = new Set([...paths.values()].flatMap((path) => path.filter((each, i) => each === path[i + 1])));
  const those = (test: (each: Definition) => boolean): string[] => definitions.filter(test).map(({ name }) => name);
  const notes = [
    `Levels: ${levels.join(', ')}. The file gives no delays, so hosts count as 0ms apart.`,
    ...noteOn('Nodes that are listed more than once stay where they come first', [...fabric.sharedNodes]),
    ...noteOn('Switches with several parents stay under the first', [...fabric.sharedSwitches]),
    ...noteOn(
      'Left out, with no hosts of their own',
      those((each) => !used.has(each)),
    ),
    ...noteOn(
      'Switches that also stand for a level missing above them',
      those((each) => repeated.has(each)),
    ),
    ...noteOn(
      `Roots that are not connected to the largest fabric count as ${NO_WAY.delay} away, at ${NO_WAY.bandwidth}`,
      those((each) => roots.has(each) && cutOff.has(each)),
    ),
    ...noteOn(
      'Switch names that were changed',
      written.filter((name) => zoneName(name) !== name).map((name) => `"${name}" → ${zoneName(name)}`),
    ),
    ...noteOn(
      'LinkSpeed has no unit in Slurm, and was left out (--column LinkSpeed=bandwidth:Mbps gives it one)',
      those(({ linkSpeed }) => linkSpeed !== undefined && !speed),
    ),
    ...(hasBlockSizes ? ['BlockSizes was left out: blocks are not paired into larger ones.'] : []),
    ...sizeNotes,
  ];
  return { levels, hosts, zones, notes };
}
