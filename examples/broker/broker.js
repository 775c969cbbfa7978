// A third-party broker. It knows Fairslice through the typed client alone, and holds a member's token.
// Its rule is its own: one instance at each site, on the host there that has the most cpus free.

const ROUNDS = 5;
const PATIENCE_MS = 60_000;

function choose(offers) {
  const bySite = new Map();
  for (const { host } of offers.toSorted((a, b) => a.free.cpu - b.free.cpu)) bySite.set(host.split('.')[0], host);
  return [...bySite.values()].sort();
}

/** Brings up a slice, and yields `[step, what happened]` on the way. The steps are those of the paper's Figure 1. */
export async function* acquire(client, { name, sites, resources, image, duration }) {
  const shunned = new Set();
  for (let round = 0; round < ROUNDS; round++) {
    const offers = (await client.offers({ resources, image, duration })).items.filter(({ host }) => !shunned.has(host));
    yield [2, `The agent offers ${offers.map(({ host, free }) => `${host} (${free.cpu} cpu)`).join(', ')}.`];

    const hosts = choose(offers).slice(0, sites);
    if (hosts.length < sites) throw new Error(`only ${hosts.length} of ${sites} sites have room`);
    yield [3, `The broker chooses ${hosts.join(' and ')}.`];

    const { tickets, reason } = await client.requestTickets({ name, hosts, resources, image, duration });
    if (!tickets) throw new Error(`no tickets: ${reason.message}`);
    yield [4, `The agent grants ${tickets.length} signed tickets.`];

    // Presenting one ticket sends all of the slice's to their sites, each of which has the last word.
    await client.redeem(tickets[0]);
    const { outcome, slice } = await client.wait(name, 'Running', PATIENCE_MS);
    if (outcome === 'reached') return yield [5, `The sites admit them. The lease lasts until ${slice.status.endsAt}.`];
    yield [5, `No lease: ${slice.status.reason.message}.`];

    for (const host of slice.status.failedOn ?? []) shunned.add(host);
    await client.wait(name, 'Failed', PATIENCE_MS);
  }
  throw new Error(`refused ${ROUNDS} times`);
}
