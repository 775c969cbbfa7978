import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { FILES_ALONE, References } from '../../../src/core/references.ts';
import { doubtsAbout } from '../../../src/core/services/doubts.ts';
import { unknownProperties } from '../../../src/core/services/expand.ts';
import { compile } from '../../../src/core/services/graph.ts';
import { parseDocuments } from '../../../src/model/documents.ts';
import { formatPath } from '../../../src/model/problems.ts';
import { expanded, thing, things } from './service.ts';

const own = (kind, spec, metadata) => ({ apiVersion: 'fairslice/v1', kind, metadata, spec });
const service = (spec, metadata) => own('NetworkService', spec, { name: 'shop', ...metadata });
const slice = (main) => ({ template: own('Slice', { groups: { main } }, {}) });
const inner = (spec) => ({ template: own('NetworkService', spec, {}) });

/** What `validate` says. */
function faults(...raws) {
  const { documents, problems } = parseDocuments(raws);
  const all = problems.length > 0 ? problems : new References(documents, FILES_ALONE).problems();
  return all.map(({ path, message }) => `${formatPath(path).replaceAll('spec.components.', '')}: ${message}`);
}

describe('the graph', () => {
  test('puts dependencies first, or prints a cycle that is really there', () => {
    const edges = fc.array(fc.array(fc.nat(5), { maxLength: 2 }), { minLength: 6, maxLength: 6 });
    const seen = new Set();
    const holds = (targets) => {
      const specs = targets.map((to, i) => [`c${i}`, { to: to.map((j) => `[% c${j}.status.ip %]`) }]);
      const refers = (a, b) => targets[a.slice(1)].includes(Number(b.slice(1)));
      const { value, problems } = compile(things(Object.fromEntries(specs)));
      seen.add(problems === undefined);
      if (value) {
        expect(value.order).toHaveLength(6);
        return value.order.every((name, i) => !value.order.slice(i).some((later) => refers(name, later)));
      }
      const cycle = /cycle: ([^(]*)/.exec(problems[0].message)[1].trim().split(' → ');
      expect(problems[0].path[2]).toBe(cycle[0]);
      return cycle[0] === cycle.at(-1) && cycle.slice(1).every((name, i) => refers(cycle[i], name));
    };
    fc.assert(fc.property(edges, holds), { seed: 9, numRuns: 200 });
    expect(seen.size).toBe(2);
  });

  test('follows references through properties', () => {
    const spec = things({ web: { db: '[% url %]' }, db: {} }, { properties: { url: 'tcp://[% db.status.ip %]' } });
    expect([...compile(spec).value.needs]).toEqual([
      ['db', []],
      ['web', ['db']],
    ]);
    expect(expanded(spec).components.web.waitingFor).toEqual(['db.status.ip']);
    spec.components.db.template.spec.peer = '[% url %]';
    expect(compile(spec).problems[0].message).toContain('cycle: url → db → url');
  });
});

describe('an expansion', () => {
  test("takes an instance's spec as data, over the properties", () => {
    const spec = things({ a: { all: '[% x %] [% y %] [% replicas %]' } }, { properties: { x: 1, y: 2, replicas: 4 } });
    const all = (inputs) => expanded(spec, inputs).components.a.document.spec.all;
    expect(all({})).toBe('1 2 4');
    expect(all({ overrides: { x: '[% y %]', replicas: 0 } })).toBe('[% y %] 2 0');
    expect(unknownProperties(spec, { x: 1, z: 1, replicas: 2, constructor: 1 })).toEqual(['z', 'constructor']);
  });

  test('leaves out of the status what has no value', () => {
    const statusTemplate = { ip: '[% a.status.ip %]', more: { port: '[% a.status.port %]' }, none: [] };
    const { status } = expanded(things({ a: {} }, { statusTemplate }), { observed: { a: { status: { ip: 'x' } } } });
    expect(status).toEqual({ ip: 'x', none: [] });
  });

  test("joins a list that stands alone in a slice's parameter", () => {
    const components = {
      db: { template: thing() },
      s: slice({ image: 'web', parameters: { ALL: '[% db.status.all %]' } }),
    };
    const { document } = expanded({ components }, { observed: { db: { status: { all: ['a:1', 'b:2'] } } } }).components
      .s;
    expect(document.spec.groups.main.parameters).toEqual({ ALL: 'a:1,b:2' });
  });

  test('never hands out tickets', () => {
    const statusTemplate = { all: '[% s.status %]', computed: "[% s.status[concat('tick', 'ets')] %]" };
    const observed = { s: { status: { phase: 'Running', tickets: ['secret'] } } };
    const { status } = expanded({ components: { s: slice({}) }, statusTemplate }, { observed });
    expect(JSON.stringify(status)).toBe('{"all":{"phase":"Running"}}');
  });

  test('gives an inner service its properties, and leaves it its own expressions', () => {
    const nested = things(
      { a: { name: '[% meta.name %]', got: '[% ip %]' } },
      { properties: { ip: '[% db.status.ip %]' } },
    );
    const spec = { components: { db: { template: thing() }, part: inner(nested) } };
    expect(faults(service(spec))).toEqual([]);
    const { document } = expanded(spec, { observed: { db: { status: { ip: '[% meta.name %]' } } } }).components.part;
    const { components } = expanded(document.spec, { meta: { name: document.metadata.name } });
    expect(components.a.document.spec).toEqual({ name: 'shop-part', got: '[% meta.name %]' });
  });

  const doubling = (twice) =>
    Object.fromEntries(Array.from({ length: 60 }, (_, i) => [`p${i}`, i === 0 ? 'ab' : twice(`p${i - 1}`)]));

  test.each([
    ['text', doubling((p) => `[% ${p} %][% ${p} %]`), 'expands to more than 4 MiB'],
    ['a join', doubling((p) => `[% join(split(${p}, ''), ${p}) %]`), 'expands to more than 4 MiB'],
    ['a list', doubling((p) => `[% [${p}, ${p}] %]`), 'expands to more than 4 MiB'],
    ['depth', doubling((p) => [`[% ${p} %]`]), 'nested more than 48 deep'],
  ])('is bounded in %s', (_, properties, message) => {
    expect(faults(service(things({ a: { all: '[% p59 %]' } }, { properties })))).toEqual([
      expect.stringContaining(message),
    ]);
  });
});

describe('validation', () => {
  const db = { template: thing() };

  test.each([
    [{ a: slice({ count: '[% replicas - 1 %]' }) }, 'a.template.spec.groups.main.count: must be at least 1'],
    [{ db, a: slice({ paramters: { X: '[% db.status.ip %]' } }) }, 'main.paramters: unknown field'],
    [{ db, a: slice({ count: '[% db.status.n %]', resources: { memory: 4 } }) }, 'main.resources.memory:'],
    [{ a: slice({ image: 'web', parameters: { NOPE: 1 } }) }, 'image web has no parameter NOPE'],
    [{ a: { template: own('Slcie', {}, {}) } }, 'a.template.kind: unknown kind "Slcie"'],
    [{ a: { template: { ...thing(), kind: '[% meta.name %]' } } }, 'must be written out'],
    [{ a: { template: { ...thing(), metadata: { namespace: 'other' } } } }, "stays in its service's project, physics"],
    [
      { db, a: { template: { ...thing(), metadata: { name: 'shop-db' } } } },
      'component db makes Thing.example.com shop-db',
    ],
    [{ a: slice({}), b: { template: thing({ x: '[% a.status.tickets %]' }) } }, 'tickets never flow'],
    [{ a: slice({}), b: { template: thing({ x: '[% a.spec.grups %]' }) } }, 'did you mean groups?'],
    [{ db, a: inner(things({ b: { x: '[% db.status.ip %]' } })) }, 'a.template.b.template.spec.x: no component or'],
    [{ a: { template: own('Project', {}, {}) } }, 'a.template.kind: a Project cannot be a component'],
    [{ meta: db }, 'meta already has a meaning'],
    [{ a: { template: thing({ x: `[% ${'('.repeat(9999)} %]` }) } }, 'more than 1000 characters'],
    [{}, 'must have at least one component'],
  ])('finds fault %# before anything runs', (components, message) => {
    const image = own('Image', {}, { name: 'web' });
    expect(faults(image, service({ components }, { namespace: 'physics' }))).toEqual([
      expect.stringContaining(message),
    ]);
  });

  test('does not judge what has no value yet', () => {
    const later = '[% db.status.later %]';
    const a = slice({ count: later, resources: later, image: later, parameters: { [later]: 1 } });
    const b = slice({ image: 'web', parameters: { [later]: 1 }, placement: { within: [later] } });
    const c = inner({
      replicas: later,
      properties: { n: later },
      components: { d: slice({ count: '[% n * replicas %]' }) },
    });
    expect(faults(own('Image', {}, { name: 'web' }), service({ components: { db, a, b, c } }))).toEqual([]);
  });

  test('lets a composition, and no service, leave a property to its instances', () => {
    const spec = things({ a: { size: '[% size * 2 %]' } }, { properties: { size: null } });
    const composition = (name, kind, more) =>
      own('Composition', { defines: { apiVersion: 'example.com/v1', kind }, ...spec, ...more }, { name });
    expect(faults(service(spec))).toEqual([expect.stringContaining('property size has no value')]);
    expect(faults(composition('shop-v1', 'Shop'))).toEqual([]);
    expect(faults(composition('shop', 'Shop'))).toEqual([expect.stringContaining('must be shop-v1')]);
    expect(faults(composition('slice-v1', 'Slice'))).toEqual([expect.stringContaining('is taken')]);
    expect(faults(composition('thing-v1', 'Thing'))).toEqual([expect.stringContaining('cannot contain itself')]);
  });

  test('doubts what a status is not known to have', () => {
    const references = [
      's.status.groups.main.adresses',
      's.status.groups.mian',
      's.status.instances[0].prot',
      'i.status.pi',
    ];
    const sound = ['s.status.groups.main.outputs.any', 's.status.instances.address', 'i.status.ip', 'db.status.any'];
    const components = { db, s: slice({}), i: inner(things({ a: {} }, { statusTemplate: { ip: 1 } })) };
    const all = [...references, ...sound].map((reference) => `[% ${reference} %]`);
    const doubts = doubtsAbout(compile({ components, statusTemplate: { all } }).value);
    expect(doubts.map((doubt) => /did you mean (\w+)/.exec(doubt)[1])).toEqual(['addresses', 'main', 'port', 'ip']);
  });
});
