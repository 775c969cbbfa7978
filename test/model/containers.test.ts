import fc from 'fast-check';
import { expect, test } from 'vitest';
import { authFor } from '../../src/drivers/container/credentials.ts';
import { containerRules } from '../../src/model/containers.ts';
import { formatReference, isFrom, parseReference } from '../../src/model/image-references.ts';
import { formatPath, parseWith } from '../../src/model/problems.ts';

const DIGEST = `sha256:${'a'.repeat(64)}`;

test.each([
  ['ubuntu', 'docker.io/library/ubuntu:latest'],
  ['ubuntu:24.04', 'docker.io/library/ubuntu:24.04'],
  ['index.docker.io/ubuntu', 'docker.io/library/ubuntu:latest'],
  ['pytorch/pytorch:2.4-CUDA', 'docker.io/pytorch/pytorch:2.4-CUDA'],
  ['registry.example', 'docker.io/library/registry.example:latest'],
  ['registry.example:5000', 'docker.io/library/registry.example:5000'],
  ['Registry.Example:5000/a/b', 'registry.example:5000/a/b:latest'],
  ['localhost/x', 'localhost/x:latest'],
  ['[::1]:5000/x', '[::1]:5000/x:latest'],
  [`quay.io/a/b:v1@${DIGEST}`, `quay.io/a/b@${DIGEST}`],
])('%s is %s', (written, full) => {
  expect(formatReference(parseReference(written))).toBe(full);
});

test.each([
  '',
  'Ubuntu',
  'ubuntu:',
  'ubuntu\n',
  'https://quay.io/x',
  'quay.io/lab/../other/x',
  'quay.io//x',
  'quay.io@evil.example/x',
  'quay.io/x?y=z',
  'docker-archive:/etc/x.tar',
  'a'.repeat(64),
])('%j is no image', (written) => {
  expect(parseReference(written)).toBeUndefined();
});

test.each([
  ['registry.example/x', true],
  ['registry.example/a/b:1', true],
  ['busybox', true],
  ['quay.io/lab/x', true],
  ['evil.example/x', false],
  ['registry.example.evil/x', false],
  ['registry.example:444/x', false],
  ['evil.example/registry.example/x', false],
  ['someone/busybox', false],
  ['quay.io/lab2/x', false],
])('is %s allowed? %s', (written, allowed) => {
  expect(isFrom(parseReference(written), ['registry.example', 'docker.io/library', 'Quay.io/lab/'])).toBe(allowed);
});

test('an engine is given the very name that was checked', () => {
  const piece = fc.constantFrom('a', 'b.c', 'X', 'localhost', 'docker.io', 'library', '/', '/', ':', '5', `@${DIGEST}`);
  let parsed = 0;
  const property = fc.property(fc.array(piece, { maxLength: 6 }), (pieces) => {
    const reference = parseReference(pieces.join(''));
    if (!reference) return;
    parsed++;
    expect(parseReference(formatReference(reference))).toEqual(reference);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
  expect(parsed).toBeGreaterThan(200);
});

test('a registry gets its own login, the most particular one, and no other', () => {
  const login = (user) => ({ auth: btoa(`${user}:pass:word`) });
  const auths = { 'https://index.docker.io/v1/': login('hub'), 'quay.io': login('all'), 'quay.io/lab': login('lab') };
  const images = ['ubuntu', 'quay.io/lab/x', 'quay.io/lab2/x', 'quay.io.example/x'];
  const found = images.map((image) => authFor(parseReference(image), { auths }));
  expect(found.map((auth) => auth?.username)).toEqual(['hub', 'lab', 'all', undefined]);
  expect(found[1]).toMatchObject({ password: 'pass:word', serveraddress: 'quay.io' });
});

const home = { path: '/srv/home', at: '/home/me', per: 'user' };
const faultsOf = (rules) => parseWith(containerRules, rules).problems?.map(({ path }) => formatPath(path));

test.each([
  ['inside a home', { path: '/srv/home/ana/set', at: '/set' }, 'path'],
  ['around the homes', { path: '/srv/', at: '/set' }, 'path'],
  ['that is all the homes', { path: '/srv/home', at: '/set' }, 'path'],
  ['that appears inside a home', { path: '/srv/set', at: '/home/me/set' }, 'at'],
  ["that hides the runner's files", { path: '/srv/set', at: '/fairslice/told' }, 'at'],
  ['with dots in its path', { path: '/srv/set/../home', at: '/set' }, 'path'],
  ['with a relative path', { path: '~/set', at: '/set' }, 'path'],
])('a mount %s is refused', (_, other, field) => {
  expect(faultsOf({ mounts: { home, other } })).toEqual([`mounts.other.${field}`]);
});

test('read-only sets may nest, and one folder may be mounted in two ways', () => {
  const mounts = {
    home,
    look: { ...home, at: '/look', access: 'read-only' },
    sets: { path: '/srv/sets', at: '/sets' },
    one: { path: '/srv/sets/one', at: '/one' },
  };
  expect(faultsOf({ mounts })).toBeUndefined();
});

test.each(['https://quay.io', 'quay.io/*', 'library', 'quay.io/lab:v1'])('%s is no registry', (registry) => {
  expect(faultsOf({ registries: [registry] })).toEqual(['registries[0]']);
});
