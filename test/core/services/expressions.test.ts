import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { expand } from '../../../src/core/services/expand.ts';
import { compile } from '../../../src/core/services/graph.ts';
import { escaped } from '../../../src/core/services/syntax.ts';
import { expanded, meta, things } from './service.ts';

const properties = {
  port: 5060,
  'max-calls': 10,
  version: '1.10',
  ratio: '0.50',
  tls: false,
  unset: null,
  codecs: ['opus', 'g711'],
  limits: { cpu: 2 },
  url: 'sip:[% db.status.ip %]:[% port %]',
  größe: 3,
};
const status = {
  ip: '10.0.0.7',
  zero: 0,
  none: [],
  groups: { 'sip-proxy': { addresses: ['a', 'b'] }, 'web-1': { port: 80 } },
  instances: [{ address: 'a', port: 1 }, { phase: 'Pending' }, { address: 'b', port: 2 }],
};
const specOf = (value) => things({ db: { size: 4 }, '5g-core': {}, it: { value } }, { properties, replicas: 3 });
const it = (value) =>
  expanded(specOf(value), { observed: { db: { status, spec: { size: 3, filled: 'x' } }, '5g-core': { status } } })
    .components.it;

describe('an expression', () => {
  test.each([
    ['[% port %]', 5060],
    ['[%port%]', 5060],
    ['[%\u00a0port\n%]', 5060],
    ['[% tls %]', false],
    ['[% version %]', '1.10'],
    ['[% codecs %]', ['opus', 'g711']],
    ['[% limits %]', { cpu: 2 }],
    ['[% meta.name %].[% meta.namespace %]:[% port %]', 'shop.physics:5060'],
    ['with [% codecs %]', 'with opus,g711'],
    ['[% replicas*2 %]', 6],
    ['[% replicas-1 %]', 2],
    ['[% 10-replicas %]', 7],
    ['[% max-calls-replicas %]', 7],
    ['[% max-calls-1.5 %]', 8.5],
    ['[% -(replicas + 1) / 8 %]', -0.5],
    ['[% replicas % 2 %]', 1],
    ['[% 0.1 * replicas %]', 0.3],
    ['[% ratio * 4 %]Gi', '2Gi'],
    ['[% größe %]', 3],
    ['[% url %]', 'sip:10.0.0.7:5060'],
    ['[% db.spec.size %]', 4],
    ['[% db.spec.filled %]', 'x'],
    ['[% db.metadata.name %]', 'shop-db'],
    ['[% 5g-core.status.ip %]', '10.0.0.7'],
    ['[% db.status.groups.sip-proxy.addresses %]', ['a', 'b']],
    ['[% db.status.groups.web-1.port %]', 80],
    ["[% db.status.groups['web-1'].port - 1 %]", 79],
    ['[% db.status.instances.address %]', ['a', 'b']],
    ['[% db.status.instances[replicas - 1].port %]', 2],
    ['[% db.status.instances.0.port %]', 1],
    ['[% codecs[-1] %]', 'g711'],
    ["[% join(concat(db.status.instances.address, ':', db.status.instances.port), ' ') %]", 'a:1 b:2'],
    ["[% split(db.status.ip, '.')[3] %]", '7'],
    ["[% codecs + ['g729'] %]", ['opus', 'g711', 'g729']],
    ['[% length(db.status.none) %]', 0],
    ['[% max(db.status.instances.port, 1) + mean(1, 2) + ceil(0.2) %]', 4.5],
    ['[% text(port) %]', '5060'],
    ['[% json(limits) %]', '{"cpu":2}'],
    ["[% db.status.later ?? unset ?? limits.gpu ?? 'none' %]", 'none'],
    ['[% db.status.zero ?? 5 %]', 0],
    ["[% replicas > 1 && !tls ? 'many' : db.status.later %]", 'many'],
    ["[% version == '1.1' %]", false],
    ['[% ratio == 0.5 %]', true],
    ["[% '[% a-b %]' %]", '[% a-b %]'],
    ['100%] sure', '100%] sure'],
    [
      { '[% db.status.ip %]:[% port %]': 1, '[% port %]': 2 },
      { '10.0.0.7:5060': 1, 5060: 2 },
    ],
  ])('%j gives %j', (written, value) => {
    expect(it(written)).toEqual({
      document: expect.objectContaining({ spec: { value } }),
      waitingFor: [],
      problems: [],
    });
  });

  test.each([
    ['[% port', 'it has no closing %]'],
    ['[% %]', 'it is empty'],
    ['[% port + %]', 'expected expression after +'],
    ['[% port port %]', 'it must be one value'],
    ['[% db.status. %]', 'malformed expression [% db.status. %]'],
    ['[% (port %]', 'unclosed ('],
    ["[% 'a %]", 'a quote opens and does not close'],
    ['[% port = 1 %]', 'unexpected "="'],
    ['[% port | default(1) %]', 'a default is written x ??'],
    ['[% jion(codecs) %]', 'did you mean join?'],
    ['[% length() %]', 'write it as length(list)'],
    ['[% db.status.port-1 %]', "write .port - 1 to subtract, or ['port-1'] for a key"],
    ['[% db.status.zero-db.status.zero %]', 'is ambiguous'],
    ['[% prot %]', 'no component or property is called "prot"; did you mean port?'],
    ['[% max-cals %]', 'did you mean max-calls?'],
    ['[% properties.port %]', 'did you mean port?'],
    ['[% metadata.name %]', 'did you mean meta.name?'],
    ['[% meta.nmae %]', 'did you mean name?'],
    ['[% db.staus.ip %]', 'did you mean status?'],
    ['[% db %]', 'db is a component'],
    ['[% nobody ?? 1 %]', '"nobody" (known: db,'],
    ['[% process.env %]', 'no component or property is called "process"'],
    ['[% constructor %]', 'no component or property is called "constructor"'],
    ['[% this %]', 'no component or property is called "this"'],
    ["[% port.constructor.constructor('return 1')() %]", 'values have no methods'],
    ['[% toString() %]', 'unknown function'],
  ])('%s is refused', (written, message) => {
    const path = ['spec', 'components', 'it', 'template', 'spec', 'value'];
    expect(compile(specOf(written)).problems).toEqual([{ path, message: expect.stringContaining(message) }]);
  });

  test.each([
    ['[% port / 0 %]', 'is a divisor 0'],
    ['[% db.status.ip + 1 %]', '"10.0.0.7" is not a number'],
    ['a [% limits %]', 'a map cannot stand in text'],
    ['[% limits.cpus %]', 'limits.cpus has no value; did you mean cpu?'],
    ['[% unset %]', 'property unset has no value'],
    ['[% limits.constructor %]', 'has no value'],
    ["[% limits['__proto__'] %]", 'has no value'],
    ['[% codecs.length %]', 'write length(…)'],
    ["[% concat(codecs, ['a']) %]", 'lists of 2 and 1 items'],
    [{ 5060: 1, '[% port %]': 2 }, 'gives the key "5060", which is taken'],
    [{ "[% '__proto__' %]": {} }, 'which is taken'],
  ])('%j is a problem, and not something to wait for', (written, message) => {
    expect(it(written)).toMatchObject({ waitingFor: [], problems: [{ message: expect.stringContaining(message) }] });
  });

  test('stays as written while it has no value, and names all that it waits for', () => {
    const { document, waitingFor } = it({
      '[% db.status.a %]': '[% port %]',
      b: '[% port %]/[%db.status.b+db.status.c[0]%]',
    });
    expect(document.spec.value).toEqual({ '[% db.status.a %]': 5060, b: '5060/[%db.status.b+db.status.c[0]%]' });
    expect(waitingFor).toEqual(['db.status.a', 'db.status.b', 'db.status.c[0]']);
  });

  test('of any tokens is refused or evaluated, and never throws', () => {
    const tokens = `port db .status .ip codecs limits null join( concat( min( ( ) [ ] , ? : ?? - + / ! . 0 1.5 'a' " ?. == %] [%`;
    const source = fc.array(fc.constantFrom(...tokens.split(' '), ' '), { maxLength: 8 });
    const holds = (words) => {
      const { value, problems } = compile(specOf(`[% ${words.join('')} %]`));
      const result = problems ?? expand(value, { meta, observed: { db: { status } } });
      expect(JSON.parse(JSON.stringify(result))).toEqual(result);
    };
    fc.assert(fc.property(source, holds), { seed: 9, numRuns: 1000 });
  });

  test('can be escaped, so that any text reads back as itself', () => {
    const text = fc.array(fc.constantFrom('[%', '%]', '[', '%', "'", '"', ' ', 'port')).map((parts) => parts.join(''));
    fc.assert(
      fc.property(text, (value) => it(escaped(value)).document.spec.value === value),
      { seed: 9, numRuns: 300 },
    );
  });
});
