import { isDeepStrictEqual } from 'node:util';
import { BROKEN } from './upgrades.ts';

// Network services: what people do with them, and how that is judged.

const component = (apiVersion, kind, spec, metadata) => ({ template: { apiVersion, kind, metadata, spec } });

export const sliceComponent = (TAG, { name, duration, cpu = 1, ...group } = {}) =>
  component(
    'fairslice/v1',
    'Slice',
    {
      duration,
      groups: { [`cpu${cpu}`]: { count: 1, image: 'job', parameters: { TAG }, resources: { cpu }, ...group } },
    },
    name && { name },
  );

export const noteComponent = (spec, kind = 'Note') => component('test.example.com/v1', kind, spec);

export const serviceComponent = (spec) => component('fairslice/v1', 'NetworkService', spec);

export const service = (name, spec, metadata) => ({
  apiVersion: 'fairslice/v1',
  kind: 'NetworkService',
  metadata: { name, ...metadata },
  spec,
});

/** It differs for each slice that is made, and for each instance that is replaced. */
export const idOf = (name) => `[% ${name}.status.instances[0].id %]`;

/** A slice, and some of what can depend on it. Its name is sometimes one that a member's own slice has. */
function anySpec(world) {
  const optional = {
    top: sliceComponent(idOf('base')),
    [world.pick(['note', 'memo'])]: noteComponent({ of: idOf('base') }),
    inner: serviceComponent({
      properties: { given: idOf('base') },
      components: { note: noteComponent({ of: '[% given %]' }) },
    }),
  };
  const base = sliceComponent(world.randomId(), { name: world.pick([undefined, undefined, undefined, 'c']) });
  return {
    duration: world.pick([undefined, undefined, '40s']),
    components: { base, ...Object.fromEntries(Object.entries(optional).filter(() => world.chance(0.6))) },
  };
}

const [TARGET, MOST_REPLICAS] = [2, 2];
const steeredBase = (tag) => sliceComponent(tag, { count: '[% replicas %]' });

/** The same, upgraded by batches to versions that are sometimes broken, and as large as its `load` calls for. */
function steeredSpec(world) {
  const tag = (world.chance(0.3) ? BROKEN : '') + world.randomId();
  return {
    components: { ...anySpec(world).components, base: steeredBase(tag) },
    properties: { load: world.between(0, 6) },
    autoscale: { metric: '[% load %]', target: TARGET, max: MOST_REPLICAS, downAfter: '5s' },
    upgrade: { readyWithin: '15s', steadyFor: '2s' },
  };
}

/** Methods of a `Person`. */
export const serviceDeeds = {
  async applyService() {
    const name = this.world.pick(['s', 't']);
    const spec = name === 't' ? steeredSpec(this.world) : anySpec(this.world);
    const [{ outcome }] = await this.client.apply([service(name, spec)]);
    return `${name} ${Object.keys(spec.components)} ${outcome}`;
  },

  /** Only a service that has been Running has a version to go on from. */
  async upgradeService() {
    const { world, client } = this;
    const isRunning = async () =>
      (await client.list('NetworkService')).some(
        ({ metadata, status }) => metadata.name === 't' && status.phase === 'Running',
      );
    if (!(await isRunning()))
      await client.apply([service('t', { ...steeredSpec(world), components: { base: steeredBase('first') } })]);
    while (world.stormy && !(await isRunning())) await world.sleep(2000);
    return (await client.apply([service('t', steeredSpec(world))]))[0].outcome;
  },

  async deleteService() {
    const name = this.world.pick(['s', 't']);
    return `${name} ${(await this.client.delete('NetworkService', name)).outcome}`;
  },

  async deleteComponent() {
    const name = `${this.world.pick(['s', 't'])}-base`;
    return `${name} ${(await this.client.delete('Slice', name)).outcome}`;
  },
};

export const SERVICE_DEEDS = ['applyService', 'applyService', 'upgradeService', 'deleteService', 'deleteComponent'];

const isOver = ({ phase, action, refusal }) =>
  ['Ended', 'Failed', 'Rejected'].includes(phase) || (action === 'create' && refusal !== undefined);
const isThere = (item) =>
  item.kind === 'Slice' ? !isOver(item) : item.action !== 'delete' || item.finalizers?.length > 0;
const titleOf = ({ kind, project, name }) => `${kind} ${project}/${name}`;

export class ServiceChecker {
  /** The containers that have said that a deleted service is Ending. Another may still be removing a renamed document. */
  #enders = new Set();

  constructor(world, checker) {
    Object.assign(this, { world, checker });
  }

  #madeBy({ uid }) {
    return this.checker.store.scan('documents').filter((item) => item.madeBy?.uid === uid && isThere(item));
  }

  #recordOf({ pk, sk, uid }) {
    const maker = this.checker.store.get('documents', { pk, sk });
    return maker?.uid === uid && maker.made ? this.checker.read(maker.made).made : [];
  }

  written(before, after) {
    const expect = (holds, fault) => this.world.expect(holds, () => `${titleOf(after)} ${fault}`);
    if (before?.finalizers?.includes('fairslice/services') && !after.finalizers?.includes('fairslice/services')) {
      this.world.count('service ended');
      expect(this.#madeBy(before).length === 0, 'is let go before all that it made');
    }
    const { writer } = this.checker.store;
    if (!writer?.startsWith('services#')) return;
    if (after.action === 'delete' && after.made && !isDeepStrictEqual(after.status, before.status))
      this.#enders.add(`${writer} ${after.uid}`);
    const [was, now] = [before, after].map((item) => item?.made && this.checker.read(item.status).lifecycle);
    if (now?.upgrade && now.upgrade.phase !== was?.upgrade?.phase)
      this.world.count(`service upgrade ${now.upgrade.phase}`);
    if (now?.scale && was?.scale && now.scale.replicas !== was.scale.replicas) this.world.count('service scaled');
    if (after.generation === before?.generation) return;
    this.world.note(writer, `${after.action} ${titleOf(after)}`);
    const isNew = after.action === 'create';
    expect(after.madeBy && (isNew ? !before || !isThere(before) : before.madeBy), 'is not the one that a service made');
    const record = this.#recordOf(after.madeBy ?? {});
    const entryOf = (item) => record.find(({ target }) => titleOf(target) === titleOf(item));
    expect(entryOf(after), 'is written before it is on record');
    if (
      after.action === 'delete' &&
      entryOf(after)?.component === 'base' &&
      this.#enders.has(`${writer} ${after.madeBy.uid}`)
    ) {
      const [dependent] = this.#madeBy(after.madeBy).filter((item) =>
        ['top', 'note', 'memo', 'inner'].includes(entryOf(item)?.component),
      );
      expect(!dependent, `is deleted before ${dependent?.name}, which needs it`);
    }
    if (isNew && before?.madeBy?.uid === after.madeBy?.uid) this.world.count('component made again');
  }

  /** The first value that has not reached a component of a Running service. */
  #stale(item) {
    const made = this.#madeBy(item);
    const specOf = ({ proposed }) => this.checker.read(proposed.body).spec;
    const wanted = Object.keys(specOf(item).components);
    const { components } = this.checker.read(item.status).lifecycle;
    const extra = made.find(({ name }) => !wanted.some((each) => components[each]?.name === name));
    if (extra) return `${titleOf(extra)} is no component's`;
    const base = made.find(({ name }) => name === components.base?.name);
    const astray = base && specOf(item).autoscale && this.#astray(specOf(item), specOf(base).groups.cpu1);
    if (astray) return `${titleOf(base)} ${astray}`;
    const value = specOf(item).properties?.given ?? (base?.status && this.checker.read(base.status).instances[0]?.id);
    if (value === undefined || base?.phase === 'Ticketed') return undefined;
    const given = ({ of, properties, groups }) => of ?? properties?.given ?? groups.cpu1.parameters.TAG;
    const stale = made.find((each) => each !== base && !isDeepStrictEqual(given(specOf(each)), value));
    return stale && `${titleOf(stale)} does not have ${value}`;
  }

  /** How the group of a service that scales and upgrades itself differs from what it should have come to. */
  #astray({ properties: { load }, components }, { count, parameters }) {
    const needed = Math.min(MOST_REPLICAS, Math.max(1, Math.ceil(load / TARGET)));
    if (count !== needed) return `has ${count} instances for a load of ${load}`;
    const { TAG } = components.base.template.spec.groups.cpu1.parameters;
    return parameters.TAG !== TAG && `is not upgraded to ${TAG}`;
  }

  /** What a service that is Running has left undone, if anything. */
  loose() {
    for (const item of this.checker.store.scan('documents')) {
      if (item.kind !== 'NetworkService' || item.action === 'delete') continue;
      const { lifecycle } = item.status ? this.checker.read(item.status) : {};
      if (lifecycle?.generation !== item.generation) return `${titleOf(item)} is not looked at`;
      const stale = lifecycle.phase === 'Running' && this.#stale(item);
      if (stale) return stale;
    }
    return undefined;
  }

  left() {
    const item = this.checker.store
      .scan('documents')
      .find((each) => (each.madeBy || each.kind === 'NetworkService') && isThere(each));
    return item && `${titleOf(item)} is left behind`;
  }
}

/** After the storm, an operator deletes every service, since one would go on for as long as it is renewed. */
export async function deleteServices({ store }, { client }) {
  for (const { kind, name, project, action, madeBy } of store.scan('documents')) {
    if (kind === 'NetworkService' && action !== 'delete' && !madeBy) await client.delete(kind, name, { project });
  }
}
