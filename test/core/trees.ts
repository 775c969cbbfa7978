import fc from 'fast-check';

// Small random pools, and slow, plain definitions to hold the real code against.

export const SEEDED = { seed: 2026, numRuns: 300 };
export const GiB = 2 ** 30;

export const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const between = (min, max) => fc.integer({ min, max });
const named = (prefix, arbitrary, minLength, maxLength) =>
  fc
    .array(arbitrary, { minLength, maxLength })
    .map((items) => items.map((item, i) => ({ ...item, name: `${prefix}${i}` })));

const link = {
  delay: between(0, 4).map((ms) => `${ms}ms`),
  bandwidth: optional(between(1, 4).map((gbps) => `${gbps}Gbps`)),
};
const element = { ...link, availability: fc.constantFrom(1, 0.99, 0.9, 0.5) };

const host = fc.record({
  ...element,
  resources: fc.record({ cpu: between(1, 6), memory: between(1, 6).map((size) => `${size}Gi`) }),
  labels: fc.record({ colour: fc.constantFrom('red', 'red', 'blue') }),
});
const rack = fc.record({ ...element, hosts: named('h', host, 0, 2) });
const site = fc.record({ ...element, hosts: named('h', host, 0, 1), zones: named('r', rack, 0, 2) });

export function hostAddresses(zone, prefix = '') {
  return [
    ...(zone.hosts ?? []).map(({ name }) => prefix + name),
    ...(zone.zones ?? []).flatMap((inner) => hostAddresses(inner, `${prefix}${inner.name}.`)),
  ];
}

/** Up to four sites of uneven depth, some of them linked, with 2 to 6 hosts in all. */
export const topologies = fc
  .tuple(
    named('s', site, 1, 4),
    fc.array(fc.record({ ...link, ends: fc.tuple(fc.nat(3), fc.nat(3)) }), { maxLength: 6 }),
  )
  .map(([zones, links]) => ({
    levels: ['site', 'rack'],
    zones,
    links: links
      .map(({ ends, ...rest }) => ({ ...rest, between: ends.map((end) => `s${end % zones.length}`) }))
      .filter(({ between: [a, b] }) => a !== b),
  }))
  .filter((spec) => hostAddresses(spec).length >= 2 && hostAddresses(spec).length <= 6);

/** The specs of the zones down to a host, and then its own. */
export function pathTo(spec, address) {
  let zone = spec;
  return address.split('.').map((step) => {
    zone = [...(zone.hosts ?? []), ...(zone.zones ?? [])].find(({ name }) => name === step);
    return zone;
  });
}

const delayOf = (steps) => steps.reduce((total, { delay }) => total + Number.parseFloat(delay), 0);
const widthOf = (steps) => Math.min(...steps.map(({ bandwidth = 'Infinity' }) => Number.parseFloat(bandwidth) * 1e9));

function walks(links, from, to) {
  if (from === to) return [[]];
  const [here, elsewhere] = [true, false].map((wanted) =>
    links.filter((each) => each.between.includes(from) === wanted),
  );
  const farEnd = ({ between }) => between.find((end) => end !== from);
  return here.flatMap((step) => walks(elsewhere, farEnd(step), to).map((rest) => [step, ...rest]));
}

export function plainPath(spec, a, b) {
  const [up, down] = [pathTo(spec, a), pathTo(spec, b)];
  const shared = up.filter((zone) => down.includes(zone)).length;
  const [from, to] = [a, b].map((address) => address.split('.', shared + 1).join('.'));
  const [shortest] = walks(spec.links, from, to).sort(
    (one, other) => Math.round((delayOf(one) - delayOf(other)) * 1e9) || widthOf(other) - widthOf(one) || 0,
  );
  const apart = (path) => path.slice(shared + (shortest ? 1 : 0));
  const steps = [...apart(up), ...(shortest ?? []), ...apart(down)];
  return { delayMs: delayOf(steps), bitsPerSecond: widthOf(steps) };
}

/** Sums over every way in which the elements can be up or down. */
export function chanceOf(paths, need, [element, ...others] = [...new Set(paths.flat())]) {
  if (paths.length < need) return 0;
  if (!element) return 1;
  const survivors = paths.filter((path) => !path.includes(element));
  if (survivors.length === paths.length) return chanceOf(paths, need, others);
  const { availability } = element;
  const ifDown = availability < 1 ? chanceOf(survivors, need, others) : 0;
  return availability * chanceOf(paths, need, others) + (1 - availability) * ifDown;
}

export function plainFigures(spec, addresses, need) {
  const routes = addresses.flatMap((a) => addresses.map((b) => plainPath(spec, a, b)));
  return {
    delayMs: Math.max(...routes.map(({ delayMs }) => delayMs)),
    bitsPerSecond: Math.min(...routes.map(({ bitsPerSecond }) => bitsPerSecond)),
    availability: chanceOf(
      addresses.map((address) => pathTo(spec, address)),
      need,
    ),
  };
}
