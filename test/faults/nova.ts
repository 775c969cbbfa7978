import { Client } from '../../src/client/client.ts';
import { ApiError, Unreachable } from '../../src/client/connection.ts';
import { issueToken } from '../../src/control/access/tokens.ts';
import { isWithin } from '../../src/model/kinds/topology.ts';
import { holdsCapacity } from '../../src/model/ledger.ts';
import { DAY, MINUTE } from '../../src/model/quantity.ts';
import { sum } from '../../src/model/records.ts';
import { instanceId } from '../../src/model/tickets.ts';
import { Runner } from '../../src/runner/runner.ts';
import { Checker } from './checker.ts';
import { Cloud, keys } from './cloud.ts';
import { MemoryStore } from './memory-store.ts';
import { document, Person, POOL } from './people.ts';
import { chooseWeather, settle } from './simulation.ts';
import { Process, World } from './world.ts';

// A storm of its own, since Nova breaks two rules that hold for all other drivers: it picks hosts, and others use them too.

const RACKS = ['r1', 'r2', 'r3'];
const HOSTS = RACKS.flatMap((rack) => [`${rack}.h1`, `${rack}.h2`]);
const CPUS = 3;
const STORM_MS = 4 * MINUTE;

/** Servers of one cpu. Nothing but a delete ends one. */
class Nova {
  servers = new Map();
  /** The host of each server that Fairslice did not start. */
  foreign = [];

  constructor(world) {
    this.world = world;
  }

  get live() {
    return [...this.servers].filter(([, { state }]) => state === 'running');
  }

  usedOn(host) {
    return [...this.foreign, ...this.live.map(([, server]) => server.host)].filter((each) => each === host).length;
  }

  pick(zone) {
    return this.world.pick(HOSTS.filter((host) => isWithin(host, zone) && this.usedOn(host) < CPUS));
  }

  start({ instance, openstack }) {
    if (this.servers.has(instance)) return;
    const host = this.pick(openstack.zone);
    this.world.count(host ? 'server booted' : 'no valid host');
    this.servers.set(instance, host ? { state: 'running', host } : { state: 'refused', message: 'No valid host' });
  }

  stop({ instance, started }) {
    this.servers.set(instance, { state: started ? 'exited' : 'absent' });
  }

  observe(runs) {
    return runs.map(({ instance }) => this.servers.get(instance) ?? { state: 'absent' });
  }
}

/** Reads the ledger as it is written. */
class Ledger {
  seq = 0;
  slices = new Map();
  foreign = [];

  constructor(world, nova) {
    Object.assign(this, { world, nova });
  }

  get held() {
    return new Map(
      [...this.slices.values()].flatMap(({ uid, instances }) =>
        instances.filter(holdsCapacity).map((instance) => [instanceId(uid, instance.serial), instance]),
      ),
    );
  }

  take({ seq, changes }) {
    if (seq <= this.seq) return;
    this.seq = seq;
    const before = this.held;
    for (const { slice, runner } of changes) {
      if (slice) this.slices.set(slice.uid, slice);
      if (runner) this.foreign = runner.foreign ?? [];
    }
    const { held, world } = this;
    for (const [id, { host, phase }] of held) {
      if (phase === 'Lost') world.count('server lost');
      if (before.has(id) && before.get(id).host !== host) world.count('server followed');
      if (before.has(id)) continue;
      const used = sum([...held.values(), ...this.foreign].map((each) => (each.host === host ? each.amounts.cpu : 0)));
      world.expect(used <= CPUS * 1000, () => `${id} is granted room on ${host} that is known to be taken`);
    }
    for (const [id] of this.nova.live) world.expect(held.has(id), () => `${id} runs in room that the ledger has freed`);
  }
}

/** A runner that also says what others' servers take, as the driver does. Returns its process. */
function startRunner({ world, cloud, nova, site }) {
  const process = new Process(world, 'runner', 0);
  const { clock } = process;
  const transport = cloud.transportFor(process, () => site.cutOff);
  const client = new Client({ transport, token: site.token, clock, randomId: world.randomId });
  const local = (effect) => async (given) => process.call(0, () => effect(given));
  const journal = {
    read: async () => ({ identity: site.identity, leases: [...site.leases.values()] }),
    write: local(({ identity = site.identity, put = [], remove = [] }) => {
      site.identity = identity;
      for (const lease of put) site.leases.set(instanceId(lease.uid, lease.serial), lease);
      for (const { uid, serial } of remove) site.leases.delete(instanceId(uid, serial));
    }),
  };
  const calls = ['start', 'stop', 'observe'].map((name) => [name, local((given) => nova[name](given))]);
  const openstack = { ...Object.fromEntries(calls), extend: async () => {}, tidy: async () => {}, lookEveryMs: 2000 };
  const count = async (id) => {
    for (let said = []; ; await clock.sleep(5000)) {
      const hosts = nova.foreign;
      if (hosts === said) continue;
      const foreign = hosts.map((host) => ({ host, amounts: { cpu: 1000 } }));
      said = await client.cloud.reportForeign(id, foreign).then(
        () => hosts,
        () => undefined,
      );
    }
  };
  world.launch(async () => {
    const runner = await Runner.open({
      ...{ client, journal, clock, drivers: { openstack }, zone: '', machine: 'runner', randomId: world.randomId },
      ...{ verifierFor: () => keys.verify, say: (message) => world.note('runner', message) },
    });
    void runner.registered.then(() => count(runner.id));
    await runner.serve().catch((error) => {
      if (!(error instanceof Unreachable || (error instanceof ApiError && error.code === 'fenced'))) throw error;
      process.kill(`exits: ${error.message}`);
    });
  });
  return process;
}

const sliceOf = (name, seconds, group) => {
  const main = { openstack: { image: 'linux' }, resources: { cpu: 1 }, ...group };
  return document('Slice', name, { duration: `${seconds}s`, groups: { main } }, { project: 'open' });
};

function poolOf(world) {
  const hosts = ['h1', 'h2'].map((name) => ({ name, resources: { cpu: CPUS } }));
  const zones = RACKS.map((name) => ({ name, hosts, openstack: { steer: world.pick(['host', 'zone', 'zone']) } }));
  return [
    document('Topology', POOL, { levels: ['rack'], driver: 'openstack', zones }),
    document('Policy', POOL, { gracePeriod: '3s', lostAfter: '20s', redeemWithin: '30s' }),
    document('Project', 'open', { openstack: { project: 'open' } }),
  ];
}

async function storm(scene, { client }) {
  const { world, nova, site } = scene;
  const every = async (mostMs, deed) => {
    for (let i = 0; world.stormy; await world.sleep(world.between(500, mostMs))) await deed(i++);
  };
  world.stormy = true;
  world.after(STORM_MS, () => {
    world.stormy = false;
  });
  await Promise.all([
    every(12_000, (i) => {
      const group = world.pick([{}, { count: 3 }, { count: 2, placement: { spread: 'rack' } }]);
      return client.apply([sliceOf(`s${i}`, world.pick([20, 60, 3600]), group)]).catch(() => {});
    }),
    every(10_000, () => {
      const host = world.chance(0.6) && nova.pick('');
      nova.foreign = host ? [...nova.foreign, host] : nova.foreign.slice(1);
    }),
    every(60_000, async () => {
      if (world.chance(0.5)) site.cutOff = true;
      else site.process.kill('killed');
      await world.sleep(world.pick([0, 5000, 100_000]));
      site.cutOff = false;
      if (!site.process.alive) site.process = startRunner(scene);
    }),
  ]);
}

/** The ledger comes to say what Nova has, and once everything is deleted, no room has leaked. */
async function recover(scene, { client }) {
  const { world, nova, ledger, site } = scene;
  const revive = () => {
    if (!site.process.alive) site.process = startRunner(scene);
  };
  const differing = () => {
    const counted = [...ledger.held.values(), ...ledger.foreign].map(({ host }) => host);
    const host = HOSTS.find((each) => counted.filter((other) => other === each).length !== nova.usedOn(each));
    return host && `the ledger and Nova differ on ${host}`;
  };
  await world.sleep(2 * MINUTE);
  await settle(scene, differing, revive);
  nova.foreign = [];
  for (const { metadata } of await client.list('Slice', { project: 'open' }))
    await client.delete('Slice', metadata.name, { project: 'open' });
  await client.apply([sliceOf('probe', 3600, { count: HOSTS.length * CPUS })]);
  const runs = () => [...ledger.slices.values()].some(({ name, phase }) => name === 'probe' && phase === 'Running');
  await settle(scene, () => differing() || (!runs() && 'a slice of the whole pool does not run'), revive);
}

export async function simulateNova(seed) {
  const world = new World(seed);
  const [weather, nova] = [chooseWeather(world), new Nova(world)];
  const ledger = new Ledger(world, nova);
  const onWrite = (table, _, item) => {
    if (table === 'ledger' && /^\d+$/.test(item?.sk) && item.body) ledger.take(reader.read(item.body));
  };
  const store = new MemoryStore({ lag: (update) => update(), onWrite });
  const reader = Object.assign(new Checker(world, {}), { store });
  const cloud = new Cloud(world, store, weather);
  world.stormy = false;
  await world.run(async () => {
    const services = cloud.servicesFor(new Process(world, 'set-up', 0));
    const tokenFor = async (principal) => (await issueToken(services, principal, DAY)).token;
    const site = { token: await tokenFor({ role: 'runner', pool: POOL, zone: '' }), leases: new Map() };
    const scene = { world, weather, cloud, nova, ledger, site };
    const operator = new Person(scene, 'operator', await tokenFor({ role: 'operator', user: 'admin' }));
    await operator.client.apply(poolOf(world));
    site.process = startRunner(scene);
    cloud.startSchedules();
    await storm(scene, operator);
    await recover(scene, operator);
  });
  return { violation: world.violation?.message, tally: world.tally, history: () => world.printHistory() };
}
