import { ApiError } from '../../src/client/connection.ts';

// Partial success, open-ended leases, release, hand-over and funding: what people do, and how it is judged.

const NEVER = Date.UTC(9999, 0, 1);
/** A service's lease is an hour long, which is as good as endless here. */
const PATIENCE_MS = 10 * 60_000;
const isWanted = ({ phase }) => phase === 'Ticketed' || phase === 'Running';
const isLive = ({ phase }) => ['Queued', 'Ticketed', 'Running'].includes(phase);
const groupOf = ({ spec }) => Object.values(spec.groups)[0];
const cpusOf = (slice, count = groupOf(slice).count) => count * groupOf(slice).resources.cpu;
const titleOf = ({ project, name }) => `${project}/${name}`;

/** The accounts that pay for a slice, each with its part. */
export const payersOf = ({ project, owner, spec: { funding = { [project]: 1 } } }) =>
  Object.entries(funding).map(([each, part]) => [`${each}/${owner}${each === project ? '' : `:${project}`}`, part]);

export class LeaseChecker {
  /** What people have sent, answered or not: take-overs, and the most cpus that a funder agreed to. */
  takeOvers = new Set();
  agreed = new Map();
  #grantedAs = new Map();

  constructor(world) {
    this.world = world;
  }

  slice(before, slice) {
    const { uid, lease, owner, project, spec, phase, generation } = slice;
    const expect = (holds, fault) => this.world.expect(holds, () => `${titleOf(slice)} ${fault}`);
    const { count, minCount = count } = groupOf(slice);
    const members = slice.instances.filter(({ dropped }) => !dropped);
    const staying = members.filter((each) => isWanted(each) && !each.leaving).length;
    if (phase === 'Ticketed' && slice.nextSerial > (before?.nextSerial ?? 0) && before?.phase !== 'Ticketed') {
      expect(members.length >= minCount, `is granted ${members.length} instances, and needs ${minCount}`);
      if (members.length < count) this.world.count('granted in part');
      this.#grantedAs.set(`${uid} ${slice.attempt}`, generation);
    }
    const beginsAsGranted =
      before?.phase === 'Ticketed' && this.#grantedAs.get(`${uid} ${slice.attempt}`) === generation;
    // A slice with a holder runs through its parts.
    if (phase === 'Running' && beginsAsGranted && !slice.delegated)
      expect(members.filter(({ startedAt }) => startedAt).length >= minCount, 'runs with too few instances');

    if (staying > 0 && lease.endsAt >= NEVER) {
      this.world.count('open-ended lease');
      expect(project === 'held' && spec.duration === 'unlimited', 'has a lease without end');
    }
    if (before && before.owner !== owner) {
      this.world.count('handed over');
      expect(this.takeOvers.has(`${titleOf(slice)} ${owner}`), `is given to ${owner}, who did not accept it`);
    }
    for (const funder of Object.keys(spec.funding ?? {}).filter((each) => each !== project && staying > 0)) {
      this.world.count('funded lease');
      const agreed = this.agreed.get(`${titleOf(slice)} ${funder}`) ?? 0;
      expect(cpusOf(slice, staying) <= agreed, `holds more than the ${agreed} cpus that ${funder} agreed to`);
    }
  }
}

async function someSlice({ client, world }, matches) {
  return world.pick((await client.list('Slice')).filter((each) => isLive(each.status) && matches(each)));
}

/** Methods of a `Person`. */
export const leaseDeeds = {
  askForSome() {
    return this.applySlice({ count: this.world.between(3, 5), minCount: this.world.between(1, 2) });
  },

  askWithoutEnd() {
    return this.applySlice({ duration: 'unlimited', cpu: 1, count: 1 });
  },

  async askForFunding() {
    const { project } = await this.client.whoami();
    return this.applySlice({ funding: { [project]: 0.25, [project === 'open' ? 'held' : 'open']: 0.75 } });
  },

  async answerFunding() {
    const funder = this.world.pick(['open', 'held', 'held']);
    const [slice] = (await this.client.leases.funding({ funder })).items;
    if (!slice) return 'nothing to fund';
    const [refuse, key, { agreed }] = [this.world.chance(0.2), `${titleOf(slice)} ${funder}`, this.checker.leases];
    if (!refuse) agreed.set(key, Math.max(agreed.get(key) ?? 0, cpusOf(slice)));
    await this.client.leases.fund(slice.project, slice.name, { funder, terms: slice.terms, refuse });
    return `${key} ${refuse ? 'refused' : 'agreed'}`;
  },

  async releaseSlice() {
    const slice = await someSlice(this, ({ metadata }) => metadata.owner === this.name);
    if (!slice) return 'nothing to release';
    const keep = this.world.chance(0.6) ? { [Object.keys(slice.spec.groups)[0]]: 1 } : undefined;
    const { outcome } = await this.client.leases.release(slice.metadata.name, { keep }).catch((error) => {
      // The name has gone to a slice with another group.
      if (error instanceof ApiError && error.status === 400) return { outcome: error.message };
      throw error;
    });
    if (outcome === 'deleted') this.checker.deleted(slice.metadata.uid);
    return `${slice.metadata.name} ${JSON.stringify(keep)} ${outcome}`;
  },

  /** Takes what is on offer, or else offers something to the other member of the project. */
  async passSlice() {
    const offered = await someSlice(this, ({ status }) => status.offeredTo === this.name);
    const slice = offered ?? (await someSlice(this, ({ metadata }) => metadata.owner === this.name));
    if (!slice) return 'nothing to pass';
    const { name } = slice.metadata;
    if (!offered)
      return `offers ${name}: ${(await this.client.leases.handOver(name, this.name === 'ana' ? 'bo' : 'ana')).outcome}`;
    this.checker.leases.takeOvers.add(`${titleOf(slice.metadata)} ${this.name}`);
    return `takes ${name}: ${(await this.client.leases.takeOver(name)).outcome}`;
  },
};

export const LEASE_DEEDS = [
  'askForSome',
  'askWithoutEnd',
  'askForFunding',
  'releaseSlice',
  'passSlice',
  'passSlice',
  'passSlice',
];

/** After the storm, an operator ends what time alone does not. A runner may be deleted only once its machine is gone. */
export async function endTheEndless({ checker, world }, { operator: { client }, sites }) {
  for (const slice of [...checker.slices.values()]) {
    const { name, project, spec, lease, instances } = slice;
    if (isLive(slice) && (spec.duration === 'unlimited' || spec.funding))
      await client.leases.release(name, { project }).catch(() => {});
    for (const { runner } of instances.filter(
      ({ phase }) => phase === 'Lost' && lease.goneBy > world.now + PATIENCE_MS,
    )) {
      const site = sites.find(({ disk }) => disk.identity?.id === runner);
      if (site?.running) continue;
      site?.destroy();
      await client.deleteRunner(runner).catch(() => {});
    }
  }
}
