import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseDocuments } from '../../../src/model/documents.ts';
import { endpoint } from '../../../src/model/network.ts';
import { document } from '../../support/documents.ts';
import { outsideData } from '../../support/outside.ts';
import { render } from './pool.ts';

// Cases of OVN's own test suite (ovn-org/ovn, Apache-2.0), and what ovn-controller 23.03 was seen to install.

const casesIn = (name, context) => JSON.parse(readFileSync(outsideData(`ovn/${name}-cases.json`, context), 'utf8'));

function expand(spec, variables) {
  const { documents, problems } = parseDocuments([
    document('Template', 't', spec),
    document('Variables', 'v', { variables }),
  ]);
  if (problems.length > 0) return { vips: {}, codes: ['invalid'] };
  const rendering = render(documents);
  return { ...rendering.templates.t, codes: rendering.problems.map(({ code }) => code) };
}

const acl = (match) => ({ acl: { direction: 'to-lport', priority: 1, match, action: 'drop' } });

test("the load balancers and matches of OVN's test suite", (context) => {
  const { loadBalancers, matches, lexErrors, acceptedForms } = casesIn('upstream', context);

  for (const { vip, backends, variables, expected, source } of loadBalancers) {
    const addressFamily = source.endsWith('IPv6') ? 'ipv6' : undefined;
    expect(expand({ loadBalancer: { addressFamily, vips: { [vip]: backends } } }, variables), source).toEqual(
      expected
        ? { vips: { [expected.vip]: expected.backends }, codes: [] }
        : { vips: {}, codes: ['undefined-variable'] },
    );
  }
  for (const { input, variables, expected } of matches)
    expect(expand(acl(input), variables)).toEqual(
      expected ? { match: expected, codes: [] } : { codes: ['undefined-variable'] },
    );
  for (const { input } of lexErrors) expect(expand(acl(input), {}).codes).toEqual(['bad-reference']);
  for (const { vip, backends } of acceptedForms) {
    const ipv6 = backends.includes('[');
    const [address, port] = [ipv6 ? '1::2' : '1.1.1.2', vip.includes(':') ? 80 : undefined];
    const backend = endpoint(address, backends.includes('^bport') ? undefined : port);
    const variables = { vip: address, vport: 80, bport: 80, backend, port: backend };
    const spec = { loadBalancer: { addressFamily: ipv6 ? 'ipv6' : 'ipv4', vips: { [vip]: backends } } };
    expect(expand(spec, variables).codes, `${vip} ${backends}`).toEqual([]);
  }
});

/** Every case where something is left out, and the cause that is given. */
const CAUSES = {
  'variable as part of an address': 'bad-reference',
  'undefined vip': 'undefined-variable',
  'undefined backends': 'undefined-variable',
  'sibling vip undefined': 'undefined-variable',
  'first of two empty': 'empty-backend',
  nested: 'nested-reference',
  'no address-family, v6': 'address-family',
  'ipv6 bracketed vip value': 'malformed-vip',
  'ipv6 ip and port variables': 'missing-brackets',
  'ipv6 values, family ipv4': 'address-family',
  'name a-b': 'invalid',
  'name a/b': 'invalid',
};
const MISREAD_BY_OVN = 'ipv6 ip and port variables';

test('what ovn-controller installed, except where it misread', (context) => {
  // Our rows always have the template option.
  const cases = casesIn('observed', context).cases.filter(({ options }) => options.template);

  for (const { case: name, vips, variables, options, installed } of cases) {
    const groups = Object.entries(name === MISREAD_BY_OVN ? {} : installed).map(([vip, backends]) => [
      endpoint(...vip.split(' ')),
      Array.isArray(backends) ? backends : [],
    ]);
    expect(expand({ loadBalancer: { addressFamily: options['address-family'], vips } }, variables), name).toEqual({
      vips: Object.fromEntries(groups),
      codes: name in CAUSES ? [CAUSES[name]] : [],
    });
  }
  expect(cases).toHaveLength(24);
});
