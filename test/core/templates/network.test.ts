import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SEEDED } from '../trees.ts';
import { project, render, template, variables } from './pool.ts';

const balancer = (id, vips, more = {}) => template(id, { loadBalancer: { vips, ...more } });
const rule = (match, more = {}) => ({ direction: 'to-lport', priority: 1, action: 'drop', match, ...more });
const causes = ({ problems }) => problems.map(({ template, code }) => `${template} ${code}`);

describe('a load balancer', () => {
  test.for([
    ['malformed-backend', 'B', { B: '10.1.0.1:80,10.1.0.256:80' }],
    ['malformed-backend', 'B', { B: '10.1.0.1' }],
    ['malformed-backend', 'B', { B: '10.1.0.1:0' }],
    ['malformed-backend', 'B', { B: '10.1.0.1:65536' }],
    ['malformed-backend', 'B', { B: '10.1.0.1:80); drop;' }],
    ['malformed-backend', 'B', { B: 'web.example:80' }],
    ['empty-backend', 'B', { B: '10.1.0.1:80,,10.1.0.2:80' }],
    ['address-family', 'B', { B: '[fd01::1]:80' }],
    ['malformed-vip', 'V', { V: '010.0.0.1' }],
    ['malformed-vip', 'V', { V: '10.1' }],
    ['malformed-vip', 'V', { V: '10.0.0.1:80' }],
    ['malformed-vip', 'V', { V: '' }],
    ['malformed-vip', 'P', { P: '080' }],
  ])('reports %s by template, host and variable %s, for %o', ([code, variable, values]) => {
    const documents = [
      variables('all', undefined, { V: '10.0.0.1', P: '80', B: '10.1.0.1:80' }),
      variables('one', 'a.h1', values),
      balancer('web', { '^V:^P': '^B', '10.0.0.2:80': '10.1.0.9:80' }),
    ];

    expect(render(documents)).toEqual({
      templates: { web: { vips: { '10.0.0.2:80': ['10.1.0.9:80'] } } },
      problems: [{ template: 'web', host: 'a.h1', code, variable, message: expect.stringContaining(variable) }],
    });
    expect(render(documents, 'b.h1').problems).toEqual([]);
  });

  test("takes the host's ip, dotted names, and a VIP with no port", () => {
    const documents = [
      variables('v', 'a', { 'web.pods': '10.1.0.1' }),
      balancer('web', { '^FAIRSLICE_IP': '^web.pods' }),
    ];

    expect(render(documents).templates.web.vips).toEqual({ '192.0.0.1': ['10.1.0.1'] });
  });

  test('spells IPv6 one way, and knows its family from a VIP that is written out', () => {
    const vips = { '[FD00:0::01]:80': '[^I]:80,[fd01:0:0::2]:81', '[fd00::1]:80': '', '[fd00::2]:80': '^L' };
    const rendering = render([variables('v', 'a', { I: 'fd01::1', L: 'fd01::1:8080' }), balancer('web', vips)]);

    expect(rendering.templates.web.vips).toEqual({ '[fd00::1]:80': ['[fd01::1]:80', '[fd01::2]:81'] });
    expect(causes(rendering)).toEqual(['web vip-taken', 'web missing-brackets']);
  });

  test("shares a VIP with its owner's others only where they have no switch or router in common", () => {
    const on = (id, more) => balancer(id, { '10.0.0.1:80': '' }, more);
    const documents = [
      on('a', { switches: ['one'] }),
      on('b', { switches: ['two'], routers: ['one'] }),
      on('c', { switches: ['one'], protocol: 'udp' }),
      on('d', { switches: ['three', 'one'] }),
    ];

    expect(causes(render(documents))).toEqual(['d vip-taken']);
  });
});

describe('a match', () => {
  const expand = (match, values = {}) => render([variables('v', 'a', values), template('t', { acl: rule(match) })]);

  test.for([
    'ip4.src == {10.0.0.0/8, 192.0.2.1/255.255.255.0,} && (tcp.dst == 80 || 1024 <= udp.dst <= 0xffff)',
    '!(eth.src == 00:11:22:aa:bb:cc) && !ct.est && reg0[0..3] != 1 && vlan.tci[12]',
    'inport == "a ^B // (" && outport == @web && ip6.dst == {$pods, fd00::/64, ::1} && is_chassis_resident("lp")',
    '1',
  ])('%s passes as it is', (match) => {
    expect(expand(match)).toEqual({ templates: { t: { match } }, problems: [] });
  });

  test.for([
    ['bad-reference', 'ip4.src == ^X/32', '10.0.0.1'],
    ['bad-reference', 'ip4.src == 10.0.0.^X', '1'],
    ['nested-reference', '^X', '^Y'],
    ['malformed-match', 'ip4.src == ^X', ''],
    ['malformed-match', 'ip4.src == ^X', '10.0.0.300'],
    ['malformed-match', 'ip4 && ^X', 'tcp || udp'],
    ['malformed-match', '^X', '1) || (1'],
    ['malformed-match', '^X', 'ip4 // and the rest'],
    ['malformed-match', '^X', 'ip4 /* and the rest'],
    ['malformed-match', 'inport == ^X', '"open'],
    ['malformed-match', 'inport == ^X', '"\ud800"'],
    ['malformed-match', '^X', `${'('.repeat(20_000)}1${')'.repeat(20_000)}`],
    ['too-large', '^X', 'x'.repeat(70_000)],
  ])('is left out for %s: %s', ([code, match, X]) => {
    expect(expand(match, { X })).toEqual({ templates: {}, problems: [expect.objectContaining({ code })] });
  });
});

describe("a project's template", () => {
  const rights = {
    vips: [{ range: '10.96.1.0/24' }, { range: '192.0.0.0/24', ports: '8000-8999' }, { range: 'fd96::/64' }],
    switches: ['shared'],
    routers: ['edge'],
    portGroups: ['lab'],
    subnets: ['10.1.0.0/16', 'fd01::/64'],
  };
  const asPhysics = (...documents) => render([project('physics', rights), ...documents]);

  test.for([
    ['10.96.1.7', ':80', []],
    ['10.96.1.7', '', []],
    ['192.0.0.1', ':8000', []],
    ['192.0.0.1', ':9000', ['not-allowed']],
    ['192.0.0.1', '', ['not-allowed']],
    ['10.96.2.7', ':80', ['not-allowed']],
    ['::ffff:a60:107', ':80', ['not-allowed']],
    ['10.96.1.1', ':443', ['vip-taken']],
    ['10.96.1.1', '', ['vip-taken']],
    ['10.96.1.2', ':80', ['vip-taken']],
    ['FD96:0:0::0001', ':443', ['vip-taken']],
  ])('with the VIP %s%s in a variable has the problems %o', ([V, port, codes]) => {
    const { templates, problems } = asPhysics(
      balancer('z4', { '10.96.1.1:443': '^UNDEFINED', '10.96.1.2': '' }),
      balancer('z6', { '[fd96::1]:443': '' }),
      variables('physics/v', 'a', { V }),
      balancer('physics/web', { [`^V${port}`]: '' }, { addressFamily: V.includes(':') ? 'ipv6' : 'ipv4' }),
    );

    expect(problems.filter((each) => each.template === 'physics/web').map(({ code }) => code)).toEqual(codes);
    expect(Object.keys(templates['physics/web'].vips)).toHaveLength(1 - codes.length);
  });

  test.for([
    { loadBalancer: { vips: {}, switches: ['theirs'] } },
    { acl: rule('1', { portGroups: ['theirs'] }) },
    { acl: rule('1', { portGroups: ['lab'], priority: 1001 }) },
    { policy: { priority: 1, match: '1', action: 'reroute', nexthops: ['10.2.0.1'], routers: ['edge'] } },
    { file: { path: 'a', content: '', reload: 'nginx' } },
  ])('is left out whole where it goes beyond its rights: %j', (spec) => {
    const rendering = asPhysics(template('physics/t', spec));

    expect([rendering.templates, causes(rendering)]).toEqual([{}, ['physics/t not-allowed']]);
  });

  test.for([
    [{ acl: rule('tcp || udp', { portGroups: ['lab'] }) }, '(outport == @lab) && (tcp || udp)'],
    [{ acl: rule('1', { portGroups: ['lab'], direction: 'from-lport' }) }, '(inport == @lab) && (1)'],
    [{ acl: rule('1', { switches: ['shared'] }) }, '(ip4.dst == 10.1.0.0/16 || ip6.dst == fd01::/64) && (1)'],
    [
      { policy: { priority: 1, match: '1', action: 'drop' } },
      '(ip4.src == 10.1.0.0/16 || ip6.src == fd01::/64) && (1)',
    ],
  ])('matches only its own traffic: %j', ([spec, match]) => {
    expect(asPhysics(template('physics/t', spec)).templates).toEqual({ 'physics/t': { match } });
  });

  test('cannot close the parentheses behind its guard, whatever its match and variable hold', () => {
    const text = fc.string({ unit: fc.constantFrom(...'(())"\\/1', '1', ' || ', '/*', '^X'), maxLength: 7 });
    let passed = 0;
    const property = fc.property(text, text, (match, X) => {
      const spec = { acl: rule(match, { portGroups: ['lab'] }) };
      const made = asPhysics(variables('physics/v', 'a', { X }), template('physics/t', spec)).templates['physics/t'];
      if (!made) return;
      passed++;
      let inner = made.match.slice('(outport == @lab) && ('.length, -1).replace(/"(?:[^"\\]|\\.)*"/g, 's');
      expect(inner).not.toMatch(/"|\/[/*]/);
      while (/\([^()]*\)/.test(inner)) inner = inner.replace(/\([^()]*\)/, '');
      expect(inner).not.toMatch(/[()]/);
    });
    fc.assert(property, { ...SEEDED, numRuns: 2000 });
    expect(passed).toBeGreaterThan(20);
  });

  test('reads its own variables and those shared with it, and writes in its own folder', () => {
    const file = (id, content) => template(id, { file: { path: id.replace(/.*\//, ''), content } });
    const rendering = asPhysics(
      variables('secret', 'a.h1', { SECRET: 's', DNS: 'hidden' }),
      variables('open', 'a', { DNS: 'shared', BOTH: 'shared' }, { sharedWith: 'all' }),
      variables('some', 'a', { THEIRS: 't' }, { sharedWith: ['biology'] }),
      variables('biology/v', 'a', { CELL: 'c' }, { sharedWith: 'all' }),
      variables('physics/v', 'a', { BOTH: 'own', MINE: 'm' }),
      file('physics/good', '^DNS ^BOTH'),
      file('physics/nosy', '^SECRET ^THEIRS ^CELL'),
      file('operator', '^MINE'),
    );

    expect(rendering.templates).toEqual({ 'physics/good': { path: 'projects/physics/good', content: 'shared own' } });
    expect(rendering.problems.map(({ variable }) => variable)).toEqual(['MINE', 'SECRET', 'THEIRS', 'CELL']);
  });
});
