import fc from 'fast-check';
import ssh2 from 'ssh2';
import { expect, test } from 'vitest';
import { sliceSpec } from '../../src/model/kinds/slice.ts';
import { parseWith } from '../../src/model/problems.ts';
import { bareKey, listenersOf, whyNoSshKey } from '../../src/model/way-in.ts';

const generate = ssh2.utils.generateKeyPairSync;
const ana = generate('ed25519', { comment: 'ana at $(home)' });
const faultOf = (group, terms) =>
  parseWith(sliceSpec, { ...terms, groups: { a: { image: 'web', ...group } } }).problems?.[0].message;

test('a port is a number, a protocol, or both', () => {
  const { ports } = sliceSpec.parse({
    groups: { a: { image: 'web', ports: { http: 8888, sip: '5060/UDP', media: 'udp' } } },
  }).groups.a;
  expect(listenersOf(ports)).toEqual({
    http: { protocol: 'tcp', port: 8888 },
    sip: { protocol: 'udp', port: 5060 },
    media: { protocol: 'udp' },
  });
});

test.each([
  [{ ports: { http: 0 } }, 'is not a port'],
  [{ ports: { http: 65_536 } }, 'is not a port'],
  [{ ports: { http: '80/sctp' } }, 'is not a port'],
  [{ ports: { http: '8080:80' } }, "names the host's port"],
  [{ ports: { shell: 22 } }, "the runner's own port"],
  [{ ports: { HTTP: 80 } }, 'use lower case'],
  [{ image: undefined, ports: { http: 80 } }, 'need an image'],
  [{ secrets: { HOME: 'mine' } }, 'is set by the runner'],
  [{ secrets: { KEY: 'mine' }, parameters: { KEY: 'x' } }, 'is a parameter as well'],
])('%j is refused', (group, message) => {
  expect(faultOf(group)).toContain(message);
});

test('real keys pass, however the line ends, and lose their comments', () => {
  for (const { public: line } of [ana, generate('ecdsa', { bits: 384 }), generate('rsa', { bits: 2048 })]) {
    expect(faultOf({}, { sshKeys: [line, `${line}\r\n`] })).toBeUndefined();
    expect(bareKey(line)).toMatch(/^[\w-]+ [\w+/]+=*$/);
  }
});

test.each([
  [ana.private, 'is a private key'],
  [`command="sh" ${ana.public}`, 'must be a line of a .pub file'],
  [`${ana.public}\n${ana.public}`, 'has several lines'],
  [ana.public.replace('ssh-ed25519', 'ssh-rsa'), 'is not a whole ssh-rsa key'],
  [generate('rsa', { bits: 1024 }).public, 'under 2048 bits'],
])('a bad key is refused, and not repeated (%#)', (key, message) => {
  expect(faultOf({}, { sshKeys: [key] })).toContain(message);
  expect(faultOf({}, { sshKeys: [key] })).not.toContain('AAAA');
});

test('a key that is cut short anywhere is refused', () => {
  const key = bareKey(ana.public);
  fc.assert(
    fc.property(fc.nat(key.length - 1), (length) => whyNoSshKey(key.slice(0, length)) !== undefined),
    { seed: 1 },
  );
});
