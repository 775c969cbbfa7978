import { isDeepStrictEqual } from 'node:util';
import { Replica } from '../../src/core/templates/replica.ts';
import { ZoneTree } from '../../src/core/zones/tree.ts';
import { Expanded } from '../core/templates/expanded.ts';

// Templates and variables: what people do with them, and how that is judged.

const document = (kind, name, spec, project) => ({
  apiVersion: 'fairslice/v1',
  kind,
  metadata: { name, project },
  spec,
});

const anyZone = (world) => world.pick([undefined, 'east', 'west']);
const anyBackend = (world) => world.pick([`10.1.0.${world.between(1, 9)}:80`, '10.1.0.1:80', 'nonsense']);

/** Methods of a `Person`. An operator's are the stack's, and a member's are its project's. */
export const templateDeeds = {
  async applyBalancer() {
    const { world } = this;
    const slice = `open/${world.pick(['a', 'b', 'c'])}`;
    const spec = {
      zone: anyZone(world),
      slice: world.pick([undefined, undefined, slice]),
      backends: { LIVE: { slice, group: 'cpu1', port: 80, only: world.pick(['ready', 'active']) } },
      loadBalancer: { vips: { '^VIP:80': '^BACKENDS', '^VIP:81': '^LIVE' } },
    };
    return (await this.client.apply([document('Template', world.pick(['web', 'api']), spec)]))[0].outcome;
  },

  async applyBackends() {
    const { world } = this;
    const variables = { VIP: `10.96.0.${world.between(1, 2)}`, BACKENDS: anyBackend(world) };
    const spec = { zone: anyZone(world), variables };
    return (await this.client.apply([document('Variables', world.pick(['near', 'far']), spec)]))[0].outcome;
  },

  async setBackends() {
    const { world } = this;
    const BACKENDS = world.chance(0.2) ? null : anyBackend(world);
    return (await this.client.templates.set(world.pick(['near', 'far']), { BACKENDS })).outcome;
  },

  async deleteSource() {
    const [kind, name] = this.world.pick([
      ['Template', 'web'],
      ['Variables', 'near'],
    ]);
    return (await this.client.delete(kind, name)).outcome;
  },
};

export const TEMPLATE_DEEDS = ['applyBalancer', 'applyBackends', 'setBackends', 'setBackends', 'deleteSource'];

/** Follows a zone by differences through the storm, as the runner that writes to OVN does, and sets variables that must all be kept. */
export class TemplateWitness {
  #replica = new Replica();
  #seen = new Expanded();
  #acknowledged = [];

  constructor(world, client, site) {
    Object.assign(this, { world, client, site });
  }

  async keepBusy() {
    const { world, client } = this;
    const repeat = async (deed) => {
      for (; world.stormy; await world.sleep(world.between(0, 15_000))) await deed().catch(() => {});
    };
    const set = async () => {
      const name = `V${world.randomId()}`;
      const { outcome } = await client.templates.set('tally', { [name]: '1' });
      if (outcome === 'updated') this.#acknowledged.push(name);
    };
    const create = () => client.apply([document('Variables', 'tally', { variables: {} })]);
    await create().then(
      () => Promise.all([repeat(set), repeat(set), repeat(() => this.#follow())]),
      () => {},
    );
  }

  async #follow() {
    this.runner ??= this.site.disk.identity?.pool && this.site.disk.identity.id;
    if (!this.runner) return;
    await this.client.templates.follow(this.runner, this.#replica, { ovn: true });
    this.#seen.follow(this.#replica);
  }

  /** Once all has settled, what was worked out step by step is what a fresh look gives. */
  async judge() {
    const { world, client } = this;
    const same = (what, found, wanted) =>
      world.expect(
        isDeepStrictEqual(JSON.parse(JSON.stringify(found ?? null)), wanted),
        () => `${what}: ${JSON.stringify(found)}, and not ${JSON.stringify(wanted)}`,
      );
    await this.#follow();
    const problems = [];
    // Not the list of hosts, which `placement` answers: where no hint arrives, that outlasts the client's patience.
    for (const { address } of new ZoneTree((await client.get('Topology', 'lab')).spec).hosts) {
      const fresh = await client.templates.render(address);
      problems.push(...fresh.problems);
      if (this.runner && address.startsWith(`${this.site.zone}.`))
        same(`the replica has for ${address}`, this.#seen.rendering(address), fresh);
    }
    const texts = (some) => some.map((problem) => JSON.stringify(problem)).sort();
    for (const { metadata, status } of await client.list('Template')) {
      const id = [metadata.project, metadata.name].filter(Boolean).join('/');
      const own = problems.filter(({ template }) => template === id);
      if (own.length <= 20) same(`the status of ${id} has`, status.problems && texts(status.problems), texts(own));
    }
    const kept = this.#acknowledged.length > 0 ? (await client.get('Variables', 'tally')).spec.variables : {};
    same(
      'the variables that were set and then lost are',
      this.#acknowledged.filter((name) => !kept[name]),
      [],
    );
  }
}
