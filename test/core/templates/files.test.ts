import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED } from '../trees.ts';
import { render, template, variables } from './pool.ts';

const file = (content, name = 't', path = name) => template(name, { file: { path, content } });

const LAYERS = [
  variables('pool', undefined, { X: 'pool', REF: '^X', EMPTY: '' }),
  variables('site', 'a', { X: 'site' }),
  variables('host', 'a.h1', { X: 'host' }),
];

test.for([
  ["a host's own definition wins", '^X', 'a.h1', 'host'],
  ['a host inherits from its zone, not from a host with a like name', '^X', 'a.h10', 'site'],
  ['other zones inherit from the pool', '^X', 'b.h1', 'pool'],
  ['braces let letters follow', '^{X}name ^X.name', 'a.h1', 'hostname host.name'],
  ['two carets make one', '^^X ^^^X', 'a.h1', '^X ^host'],
  ['a caret before anything else is itself', '2^8 ^ ^[a] ^', 'a.h1', '2^8 ^ ^[a] ^'],
  ['a value is not expanded in turn', '^REF', 'a.h1', '^X'],
  ['an empty value is a value', '[^EMPTY]', 'a.h1', '[]'],
  ['three variables are built in', '^FAIRSLICE_HOST ^FAIRSLICE_HOSTNAME ^FAIRSLICE_ZONE', 'b.h1', 'b.h1 h1.example b'],
])('%s', ([, content, address, expanded]) => {
  expect(render([...LAYERS, file(content)], address)).toEqual({
    templates: { t: { path: 't', content: expanded } },
    problems: [],
  });
});

test('any text comes through unchanged as a value, or with its carets doubled', () => {
  const texts = fc.string({ unit: fc.constantFrom(...'^^{}X$&\\\né') });
  const property = fc.property(texts, (text) => {
    const { templates } = render([variables('v', 'a', { X: text }), file(`^{X}${text.split('^').join('^^')}`)]);

    expect(templates.t.content).toBe(text + text);
  });
  fc.assert(property, SEEDED);
});

test('a template with a zone applies there alone', () => {
  const documents = [template('t', { zone: 'a.h1', file: { path: 't', content: '' } })];

  expect(['a.h1', 'a.h10', 'b.h1'].map((address) => Object.keys(render(documents, address).templates))).toEqual([
    ['t'],
    [],
    [],
  ]);
});

test.for([
  ['undefined-variable', 'NOPE is not defined for a.h1', [file('^NOPE ^NOPE')]],
  ['undefined-variable', 'constructor is not defined for a.h1', [file('^constructor')]],
  ['defined-twice', 'X is defined by both host and again', [variables('again', 'a.h1', { X: 'other' }), file('^X')]],
  [
    'too-large',
    'expands to more than 2097152 characters',
    [variables('big', 'a', { BIG: 'x'.repeat(2 ** 20) }), file('^BIG'.repeat(999))],
  ],
  ['path-taken', 'template good writes etc/good too', [file('', 't', 'etc/good')]],
  ['path-taken', 'template good writes etc/, which is in the way of etc', [file('', 't', 'etc')]],
  ['path-taken', 'template good writes etc/good, which is in the way of etc/good/x', [file('', 't', 'etc/good/x')]],
])('a file is left out, and others are not, for %s: %s', ([code, message, documents]) => {
  expect(render([...LAYERS, ...documents, file('fine', 'good', 'etc/good')])).toEqual({
    templates: { good: { path: 'etc/good', content: 'fine' } },
    problems: [expect.objectContaining({ template: 't', host: 'a.h1', code, message })],
  });
});

test('a load balancer loses only the VIPs that have a problem', () => {
  const vips = { '^VIP:80': '^BACKENDS', '^VIP:81': '^NOPE', '^VIP:82': '', '10.0.0.1:80': '10.9.9.9:80' };
  const values = { VIP: '10.0.0.1', BACKENDS: '10.1.0.1:80, 10.1.0.2:80,' };

  const { templates, problems } = render([variables('v', 'a', values), template('web', { loadBalancer: { vips } })]);

  expect(templates.web.vips).toEqual({ '10.0.0.1:80': ['10.1.0.1:80', '10.1.0.2:80'], '10.0.0.1:82': [] });
  expect(problems.map(({ code }) => code)).toEqual(['undefined-variable', 'vip-taken']);
});
