import { expect, test } from 'vitest';
import { parseDocument, parseDocuments } from '../../src/model/documents.ts';
import { LIMITS } from '../../src/model/limits.ts';
import { formatPath } from '../../src/model/problems.ts';
import { document } from '../faults/people.ts';
import { emptyStack } from '../faults/restore.ts';
import { inCalmWorld } from '../support/calm.ts';
import { PING, ping } from './ping.ts';

const under = (apiVersion, kind) => ({ ...ping('a'), apiVersion, kind });

test.each([
  [under('fairslice/v1', 'Slise'), /^kind: unknown kind "Slise"/],
  [under('fairslice/v2', 'Slice'), /^apiVersion: must be fairslice\/v1/],
  [under('fairslice.io/v1', 'Slice'), /^apiVersion: must be fairslice\/v1/],
  [under('v1', 'Slice'), /^apiVersion: must be fairslice\/v1/],
  [under('fairslce/v1', 'Slise'), /^apiVersion: must be fairslice\/v1, or for another kind/],
  [under('example.com/v1', 'Slices'), /^kind: unknown kind "Slices"/],
  [under('example.com/v1', 'ping'), /^kind: .*begin with a capital/],
  [under(undefined, 'Ping'), /^kind: .*needs its apiVersion/],
  [ping('a', {}, { project: 'x', namespace: 'y' }), /^metadata.namespace: differs from project x/],
  [ping('a', {}, { nmespace: 'y' }), /^metadata.nmespace: unknown field/],
  [ping('a', [1]), /^spec: must be a map/],
  [ping('a', { text: 'x'.repeat(LIMITS.resourceBytes) }), /larger than 256 KiB/],
])('a slip makes no resource: %#', (raw, problem) => {
  const [{ path, message }] = parseDocument(raw).problems;
  expect(`${formatPath(path)}: ${message}`).toMatch(problem);
});

test('the versions of a kind share their names, and two groups do not', () => {
  const problemsOf = (...versions) => parseDocuments(versions.map((version) => under(version, 'Ping'))).problems;
  expect(problemsOf('a.example/v1', 'b.example/v1')).toEqual([]);
  expect(problemsOf('a.example/v1', 'a.example/v2')).toMatchObject([{ message: 'Ping.a.example a is defined twice' }]);
});

test("a resource is its owner's to change, its project's to read, and reads back as written", () =>
  inCalmWorld(async ({ members }) => {
    const [ana, bo, cy] = members.map(({ client }) => client);
    const map = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'm', annotations: { a: 'b' } },
      data: { k: 1 },
    };
    expect(await ana.apply([ping('a', {}, { namespace: 'open' }), map])).toMatchObject([
      { kind: PING, project: 'open', outcome: 'created' },
      { kind: 'ConfigMap.core', outcome: 'created' },
    ]);
    const stored = await bo.get('ConfigMap.core', 'm');
    expect(stored).toMatchObject({ ...map, metadata: { ...map.metadata, owner: 'ana' }, status: {} });
    expect(await ana.apply([stored])).toMatchObject([{ outcome: 'unchanged' }]);
    expect(await bo.resourceKinds()).toEqual(['ConfigMap.core', PING]);

    const forbidden = { status: 403 };
    await expect(bo.apply([ping('a', { x: 1 })])).rejects.toMatchObject(forbidden);
    await expect(bo.delete(PING, 'a')).rejects.toMatchObject(forbidden);
    await expect(cy.list(PING, { project: 'open' })).rejects.toMatchObject(forbidden);
    await expect(cy.apply([ping('b', {}, { namespace: 'open' })])).rejects.toMatchObject(forbidden);
    expect([await cy.list(PING), await cy.resourceKinds()]).toEqual([[], []]);

    await ana.delete(PING, 'a');
    expect(await ana.list(PING)).toEqual([]);
  }));

test("an operator's service or resource needs no project where there is only one", () =>
  inCalmWorld(async ({ world, weather }) => {
    const { client } = await emptyStack(world, weather);
    const pool = document('Topology', 'lab', { hosts: [{ name: 'h1', resources: { cpu: 1 } }] });
    const service = document('NetworkService', 's', { components: { a: { template: ping('a') } } });
    const unplaced = { problems: [{ path: ['metadata', 'project'] }] };
    await expect(client.apply([pool, service])).rejects.toMatchObject(unplaced);
    expect((await client.apply([pool, document('Project', 'only', {}), service]))[2].project).toBe('only');
    expect(await client.apply([ping('b')])).toMatchObject([{ project: 'only' }]);
    await expect(client.apply([document('Project', 'other', {}), ping('c')])).rejects.toMatchObject(unplaced);
  }));

test('a project outlasts its documents', () =>
  inCalmWorld(async ({ operator: { client } }) => {
    await client.apply([document('Project', 'brief', {}), ping('a', {}, { project: 'brief' })]);
    expect(await client.delete('Project', 'brief')).toMatchObject({ outcome: 'rejected', reason: { code: 'in-use' } });
    await client.delete(PING, 'a');
    expect(await client.delete('Project', 'brief')).toMatchObject({ outcome: 'deleted' });
  }));

test('a kind is known before its first document, where a service or the project names it', () =>
  inCalmWorld(async ({ operator, members: [ana, , cy] }) => {
    const allow = (kinds) => operator.client.apply([document('Project', 'open', { kubernetes: { kinds } })]);
    await expect(allow(['Deployment'])).rejects.toMatchObject({
      problems: [{ message: expect.stringContaining('needs its group') }],
    });
    await allow(['Service']);
    await ana.client.apply([document('NetworkService', 's', { components: { a: { template: ping('a') } } })]);
    expect(await ana.client.resourceKinds({ expected: true })).toEqual([PING, 'Service.core']);
    expect(await cy.client.resourceKinds({ expected: true })).toEqual([]);
  }));
