import { chanceOf, hostAddresses, pathTo, plainPath } from '../trees.ts';

// The rules as the manual words them, on addresses, and a search that tries everything. No code of src/ is used.

const DEPTHS = { region: 1, site: 2, rack: 3, host: 9 };
const zones = { region: {}, site: {}, rack: {}, host: {} };

function zoneOf(host, level) {
  zones[level][host] ??= host.split('.', DEPTHS[level]).join('.');
  return zones[level][host];
}

const isIn = (host, zone) => `${host}.`.startsWith(`${zone}.`);
const numberOf = (quantity) => Number.parseFloat(quantity);
const countOf = (list, passes) => list.filter(passes).length;

/** `standing` has, by group, the hosts of instances that stay. Their cpus are part of `usedCpus` or of no account. */
export class BruteForce {
  constructor({ topology, spec, usedCpus, closed, standing = {} }) {
    Object.assign(this, { topology, spec, usedCpus, closed, standing });
    this.hosts = hostAddresses(topology);
    this.lines = Object.fromEntries(this.hosts.map((host) => [host, pathTo(topology, host)]));
    this.paths = Object.fromEntries(this.hosts.map((host) => [host, {}]));
  }

  path(a, b) {
    this.paths[a][b] ??= plainPath(this.topology, a, b);
    return this.paths[a][b];
  }

  availability(hosts, need = 1) {
    return chanceOf(
      hosts.map((host) => this.lines[host]),
      need,
    );
  }

  keepsPath({ maxDelay, minBandwidth }, { delayMs, bitsPerSecond }) {
    return (
      (!maxDelay || delayMs <= numberOf(maxDelay) + 1e-9) &&
      (!minBandwidth || bitsPerSecond >= numberOf(minBandwidth) * 1e9)
    );
  }

  keepsPair(rules, a, b) {
    const apart = rules.spread ?? rules.apart;
    return (
      (!apart || zoneOf(a, apart) !== zoneOf(b, apart)) &&
      (!rules.together || zoneOf(a, rules.together) === zoneOf(b, rules.together)) &&
      this.keepsPath(rules, this.path(a, b))
    );
  }

  isUsable({ resources, placement: { within, labels } }, host) {
    const has = this.lines[host].at(-1);
    return (
      !this.closed.includes(host) &&
      (within?.some((zone) => isIn(host, zone)) ?? true) &&
      (!labels || has.labels.colour === labels.colour) &&
      Object.keys(resources).every((name) => numberOf(resources[name]) <= numberOf(has.resources[name]))
    );
  }

  /** No zone that gains an instance ends with two more than another that could be used. */
  isBalanced(group, added, all) {
    const { balance, together } = group.placement;
    const usable = this.hosts.filter(
      (host) => this.isUsable(group, host) && (!together || zoneOf(host, together) === zoneOf(all[0], together)),
    );
    const heldBeside = (host) => countOf(all, (other) => zoneOf(other, balance) === zoneOf(host, balance));
    return added.every((host) => usable.every((other) => heldBeside(host) <= heldBeside(other) + 1));
  }

  keepsGroup(name, added) {
    const group = this.spec.groups[name];
    const { balance, minAvailability, need } = group.placement;
    const all = [...(this.standing[name] ?? []), ...added];
    return (
      all.length === group.count &&
      (added.length === 0 ||
        (added.every((host) => this.isUsable(group, host)) &&
          all.every((a, i) => all.slice(i + 1).every((b) => this.keepsPair(group.placement, a, b))) &&
          (!minAvailability || this.availability(all, need) >= minAvailability - 1e-14) &&
          (!balance || this.isBalanced(group, added, all))))
    );
  }

  keepsCapacity(added) {
    const instances = Object.entries(added).flatMap(([name, hosts]) => hosts.map((host) => [host, name]));
    return instances.every(([host]) =>
      Object.entries(this.lines[host].at(-1).resources).every(([resource, size]) => {
        const here = instances.filter(([other]) => other === host);
        const asked = here.reduce((total, [, name]) => total + numberOf(this.spec.groups[name].resources[resource]), 0);
        return asked + (resource === 'cpu' ? this.usedCpus[host] : 0) <= numberOf(size);
      }),
    );
  }

  /** Every way through one instance of each stage. */
  walks([stage, ...later], from) {
    if (!stage) return [{ delayMs: 0, bitsPerSecond: Number.POSITIVE_INFINITY }];
    return stage.flatMap((host) => {
      const hop = this.path(from ?? host, host);
      return this.walks(later, host).map(({ delayMs, bitsPerSecond }) => ({
        delayMs: delayMs + hop.delayMs,
        bitsPerSecond: Math.min(bitsPerSecond, hop.bitsPerSecond),
      }));
    });
  }

  /** Groups that have no hosts yet are left out. */
  keepsBetween(added) {
    const { between = [], chains = [] } = this.spec.placement;
    const hostsOf = (name) => [...(this.standing[name] ?? []), ...(added[name] ?? [])];
    const keepsTwo = (rule, g, h) => hostsOf(g).every((a) => hostsOf(h).every((b) => this.keepsPair(rule, a, b)));
    return (
      between.every((rule) =>
        rule.groups.every((g, i) => rule.groups.slice(i + 1).every((h) => keepsTwo(rule, g, h))),
      ) && chains.every((chain) => this.walks(chain.groups.map(hostsOf)).every((walk) => this.keepsPath(chain, walk)))
    );
  }

  isValid(added) {
    return (
      Object.keys(this.spec.groups).every((name) => this.keepsGroup(name, added[name])) &&
      this.keepsCapacity(added) &&
      this.keepsBetween(added)
    );
  }

  /** Every list of hosts that keeps the group's own rules. */
  *choices(name, chosen = [], hosts = this.hosts.filter((host) => this.isUsable(this.spec.groups[name], host))) {
    const { count, placement } = this.spec.groups[name];
    if (chosen.length + (this.standing[name]?.length ?? 0) === count) {
      if (this.keepsGroup(name, chosen) && this.keepsCapacity({ [name]: chosen })) yield chosen;
      return;
    }
    for (const [i, host] of hosts.entries()) {
      if (!chosen.every((other) => this.keepsPair(placement, other, host))) continue;
      yield* this.choices(name, [...chosen, host], hosts.slice(i));
    }
  }

  canBePlaced() {
    const [first, ...others] = Object.keys(this.spec.groups);
    const lists = others.map((name) => [name, [...this.choices(name)]]);
    const completes = (added, [[name, choices] = [], ...later]) =>
      this.keepsCapacity(added) &&
      this.keepsBetween(added) &&
      (!name || choices.some((hosts) => completes({ ...added, [name]: hosts }, later)));
    for (const hosts of this.choices(first)) if (completes({ [first]: hosts }, lists)) return true;
    return false;
  }
}
