// Seeded random pools and slices. Few values are drawn from, so ties on a bound and zero delays are common.

export function randomOf(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) >>> 0;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
  };
  const between = (min, max) => min + Math.floor(next() * (max - min + 1));
  return {
    between,
    pick: (...values) => values[between(0, values.length - 1)],
    maybe: (chance, make) => (next() < chance ? make() : undefined),
  };
}

const LEVELS = ['region', 'site', 'rack'];

function topologyOf({ between, pick, maybe }, size, linked) {
  const variety = pick(0.1, 0.6, 1);
  const link = () => ({
    delay: maybe(variety, () => `${pick(0, 0.1, 0.2, 1, 2, 5)}ms`) ?? '1ms',
    bandwidth: maybe(variety / 2, () => `${between(1, 3)}Gbps`),
  });
  const element = (name) => ({ name, ...link(), availability: maybe(variety, () => pick(1, 0.999, 0.9, 0.5)) ?? 0.99 });
  const topology = { levels: LEVELS, zones: [], hosts: [], links: [] };
  const [zones, hosts] = [[{ spec: topology, path: [] }], []];
  for (let i = between(0, 2 + size / 2); i > 0; i--) {
    const parent = pick(...zones.filter(({ path }) => path.length < LEVELS.length));
    const spec = { ...element(`z${i}`), zones: [], hosts: [] };
    parent.spec.zones.push(spec);
    zones.push({ spec, path: [...parent.path, spec.name] });
  }
  const hasGpus = pick(false, true);
  for (let i = 0; i < size; i++) {
    const parent = pick(...zones);
    const resources = { cpu: pick(1, 2, 4), memory: `${pick(2, 4)}Gi`, gpu: hasGpus ? pick(0, 1, 2) : 0 };
    parent.spec.hosts.push({ ...element(`h${i}`), resources, labels: { colour: pick('red', 'red', 'blue') } });
    hosts.push([...parent.path, `h${i}`].join('.'));
  }
  for (const { spec, path } of linked ? zones : []) {
    const siblings = [...spec.zones, ...spec.hosts.slice(0, 2)].map(({ name }) => [...path, name].join('.'));
    for (let i = between(0, Math.min(7, siblings.length + 1)); i > 0; i--) {
      const ends = [pick(...siblings), pick(...siblings)];
      if (ends[0] !== ends[1]) topology.links.push({ ...link(), between: ends });
    }
  }
  return { topology, hosts, places: [...hosts, ...zones.slice(1).map(({ path }) => path.join('.'))] };
}

const pathBounds = ({ pick, maybe }, chance) => ({
  maxDelay: maybe(chance, () => `${pick(0, 0.3, 1, 2, 3, 4, 6, 8, 12)}ms`),
  minBandwidth: maybe(chance / 3, () => pick('2Gbps', '3Gbps')),
});

function groupOf(random, count, { places }, chance) {
  const { between, pick, maybe } = random;
  const level = () => pick(...LEVELS, 'host');
  return {
    count,
    resources: { cpu: pick(1, 1, 2), memory: pick('1Gi', '1Gi', '2Gi'), gpu: maybe(0.05, () => 1) ?? 0 },
    placement: {
      within: maybe(chance / 4, () => Array.from({ length: between(2, 8) }, () => pick(...places))),
      labels: maybe(chance / 4, () => ({ colour: 'red' })),
      spread: maybe(chance / 3, level),
      balance: maybe(chance / 2.5, level),
      together: maybe(chance / 4, level),
      ...pathBounds(random, chance),
      minAvailability: maybe(chance, () => pick(0.5, 0.9, 0.95, 0.9801, 0.99, 0.999, 0.9999, 0.99999, 1)),
      need: maybe(0.5, () => between(1, count)),
    },
  };
}

function rulesBetween(random, names) {
  const { between, pick, maybe } = random;
  const level = () => pick(...LEVELS, 'host');
  const some = () => {
    const shuffled = names.map((name) => [between(0, 99), name]).sort(([a], [b]) => a - b);
    return shuffled.slice(0, between(2, names.length)).map(([, name]) => name);
  };
  const rule = () => ({
    groups: some(),
    apart: maybe(0.5, level),
    together: maybe(0.15, level),
    traffic: maybe(0.3, () => '1Gbps'),
    ...pathBounds(random, 0.5),
  });
  return {
    between: Array.from({ length: between(0, 2) }, rule),
    chains: maybe(0.5, () => [{ groups: some(), ...pathBounds(random, 0.9) }]),
  };
}

/** `counts` are those of the slice's groups. Some hosts are partly full, and some are closed. */
export function caseOf(seed, { hosts: mostHosts, counts, linked }) {
  const random = randomOf(seed);
  const { between, pick, maybe } = random;
  const pool = topologyOf(random, pick(mostHosts, between(2, mostHosts)), linked);
  const isOne = counts.length === 1;
  const groups = Object.fromEntries(
    counts.map((most, i) => [`g${i}`, groupOf(random, pick(most, between(1, most)), pool, isOne ? 0.7 : 0.25)]),
  );
  const placement = {
    function: pick(undefined, undefined, 'spread', 'first-fit', 'traffic'),
    ...(!isOne && rulesBetween(random, Object.keys(groups))),
  };
  return {
    topology: pool.topology,
    spec: { groups, placement },
    usedCpus: Object.fromEntries(pool.hosts.map((host) => [host, maybe(0.3, () => between(1, 2)) ?? 0])),
    closed: pool.hosts.filter(() => maybe(0.1, () => true)),
    random,
  };
}
