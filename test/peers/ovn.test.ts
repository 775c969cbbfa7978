import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { project, template, variables } from '../core/templates/pool.ts';
import { document, slice, topology } from '../support/documents.ts';
import { test } from '../support/lab-test.ts';
import { OutputRig } from '../support/outputs.ts';
import { outsideData } from '../support/outside.ts';
import { describeWith } from './peer.ts';
import { OVN_PROGRAMS, type Ovn, startOvn } from './start/ovn.ts';

const CHASSIS = ['a', 'b'];

const balancer = (id, vips, { zone, ...more } = {}) =>
  template(id, { zone, loadBalancer: { vips, switches: ['sw'], ...more } });

/** A VIP with no backends has no group. */
const groupsIn = ({ templates }) =>
  Object.fromEntries(
    Object.values(templates)
      .flatMap(({ vips = {} }) => Object.entries(vips))
      .filter(([, backends]) => backends.length > 0),
  );

describeWith(OVN_PROGRAMS, 'real OVN, with two chassis', () => {
  let ovn: Ovn;
  let rig: OutputRig | undefined;
  const nbctl = (line) => ovn.nbctl(...line.split(' '));
  const flowsWith = async (chassis, text) => (await ovn.flows(chassis)).filter((flow) => flow.includes(text));

  async function install(...documents) {
    rig ??= await OutputRig.start(ovn.path('runner'), { ovn: { remotes: [{ path: ovn.path('nb.sock') }] } });
    await rig.hold(...documents);
    await ovn.settle();
  }

  async function expectRendered(message) {
    for (const chassis of CHASSIS) expect(await ovn.balanced(chassis), message).toEqual(groupsIn(rig.render(chassis)));
  }

  beforeAll(async () => {
    ovn = await startOvn(CHASSIS);
    await nbctl('ls-add sw -- lr-add r -- lrp-add r r-sw 02:00:00:00:01:00 10.1.0.254/24 -- lsp-add sw sw-r');
    await nbctl('lsp-set-type sw-r router -- lsp-set-addresses sw-r router -- lsp-set-options sw-r router-port=r-sw');
    for (const [i, name] of CHASSIS.entries())
      await ovn.plug(name, 'sw', `${name}0`, `02:00:00:00:00:0${i} 10.1.0.1${i}`);
    await nbctl('pg-add pg a0');
  });

  afterEach(async () => {
    await rig?.hold();
    await rig?.stop();
    rig = undefined;
  });

  afterAll(() => ovn?.close());

  test('the groups installed equal render, before and after an instance moves and a backup is promoted', async ({
    lab,
  }) => {
    await lab.up('--ovn', ovn.northbound);
    const hosts = CHASSIS.map((chassis, i) => ({
      name: `h${i}`,
      ip: `127.0.2.${i + 1}`,
      labels: { chassis },
      resources: { cpu: 2 },
    }));
    const following = (name, vips, backends) =>
      document('Template', name, { backends, loadBalancer: { vips, switches: ['sw'] } }, { project: 'physics' });
    const rights = { vips: [{ range: '10.96.0.0/24' }, { range: '127.0.2.0/24', ports: '8080' }], switches: ['sw'] };
    await lab.apply(
      topology({ name: 'site', driver: 'process', hosts }),
      document('Policy', 'lab', { gracePeriod: '1s' }),
      document('Project', 'physics', { templates: rights }),
      lab.image('serve', 'until [ -e $FAIRSLICE_SLICE@$FAIRSLICE_HOST ]; do sleep 0.2; done'),
      slice('web', { image: 'serve', restart: 'always' }),
      slice('pbx', { image: 'serve', count: 2, active: 1, placement: { spread: 'host' } }),
      following(
        'web',
        { '10.96.0.1:80': '^ALL', '^FAIRSLICE_IP:8080': '^NEAR' },
        { ALL: { slice: 'web', group: 'main' }, NEAR: { slice: 'web', group: 'main', on: 'this-host' } },
      ),
      following('pbx', { '10.96.0.2:5060': '^ACTIVE' }, { ACTIVE: { slice: 'pbx', group: 'main', only: 'active' } }),
    );
    const instance = async (name, holds) => {
      const isIt = (each) => each.phase === 'Running' && holds(each);
      return (await lab.when(name, ({ instances }) => instances.some(isIt))).instances.find(isIt);
    };
    const ipOf = (address) => hosts.find(({ name }) => address === `site.${name}`).ip;
    const endpointOf = ({ host, port }) => [`${ipOf(host)}:${port}`];

    async function expectServed(web, pbx) {
      for (const { name, ip, labels } of hosts) {
        const groups = { '10.96.0.1:80': endpointOf(web), '10.96.0.2:5060': endpointOf(pbx) };
        if (web.host === `site.${name}`) groups[`${ip}:8080`] = endpointOf(web);
        await expect.poll(() => ovn.balanced(labels.chassis), { timeout: 60_000, interval: 250 }).toEqual(groups);
        const { code, json } = await lab.run(['render', '--host', `site.${name}`, '--json']);
        expect([code, groupsIn(json)]).toEqual([0, groups]);
      }
    }

    const [web, active] = [await instance('web', () => true), await instance('pbx', ({ role }) => role === 'active')];
    await expectServed(web, active);

    expect((await lab.run(['drain', web.host])).code).toBe(0);
    const moved = await instance('web', ({ host }) => host !== web.host);
    await expectServed(moved, active);

    lab.write(`pbx@${active.host}`, '');
    const promoted = await instance('pbx', ({ role, host }) => role === 'active' && host !== active.host);
    await expectServed(moved, promoted);

    await nbctl('set Logical_Switch sw name=renamed');
    const problems = async () => (await lab.client.get('Template', 'web', { project: 'physics' })).status.problems;
    await expect.poll(problems, { timeout: 60_000 }).toMatchObject([{ code: 'not-attached' }]);
    await nbctl('set Logical_Switch renamed name=sw');
    await expect.poll(problems, { timeout: 60_000 }).toEqual([]);
  });

  test('a VIP that is refused on one host, or not meant for it, leaves no flow there and works on the other', async () => {
    const services = [
      balancer('web', { '^VIP:8001': '^GOOD', '^VIP:8002': '^MIXED' }),
      balancer('zoned', { '^VIP:8003': '10.1.0.1:80' }, { zone: 'a' }),
      variables('all', '', { VIP: '10.96.0.1', GOOD: '10.1.0.1:80', MIXED: '10.1.0.2:80' }),
    ];
    await install(services, variables('b', 'b', { MIXED: '10.1.0.2:80,nonsense' }));
    await expectRendered();
    expect(Object.keys(await ovn.balanced('a'))).toHaveLength(3);
    expect([await flowsWith('b', 'tp_dst=8002'), await flowsWith('b', 'tp_dst=8003')]).toEqual([[], []]);
    await install(services);
    expect(await ovn.balanced('b')).toEqual({ '10.96.0.1:8001': ['10.1.0.1:80'], '10.96.0.1:8002': ['10.1.0.2:80'] });
  });

  test('on a router it is installed too, and what OVN lacks behind a distributed gateway port is reported', async () => {
    const onRouter = { switches: [], routers: ['r'] };
    await install(
      balancer('written', { '10.96.0.1:80': '10.1.0.1:80' }, onRouter),
      balancer('listed', { '10.96.0.2:80': '^WEB' }, onRouter),
      variables('all', '', { WEB: '10.1.0.2:80' }),
    );
    await expectRendered();
    expect(rig.problems).toEqual([]);
    await nbctl('--wait=hv lrp-set-gateway-chassis r-sw a');
    const replyRules = async (backend) => (await flowsWith('a', `nw_src=${backend},tp_src=80`)).length;
    await expect.poll(() => replyRules('10.1.0.1'), { timeout: 60_000 }).toBe(1);
    expect(await flowsWith('a', 'nw_src=10.1.0.2,tp_src')).toEqual([]);
    const reported = [{ template: 'listed', code: 'replies-untranslated' }];
    await expect.poll(() => rig.problems, { timeout: 60_000 }).toMatchObject(reported);
    await nbctl('lrp-del-gateway-chassis r-sw a');
  });

  test("projects use the same names for their own variables, and one cannot have another's VIP", async () => {
    const tenant = (name, n, onB = {}) => [
      project(name, { vips: [{ range: `10.96.${n}.0/24` }], switches: ['sw'] }),
      balancer(`${name}/web`, { '^VIP:80': '^WEB' }),
      variables(`${name}/all`, '', { VIP: `10.96.${n}.1`, WEB: `10.1.0.${n}:80` }),
      variables(`${name}/b`, 'b', onB),
    ];
    await install(tenant('a-b', 1), tenant('a_b', 2, { VIP: '10.96.3.1' }), tenant('fìsica', 3));
    const others = { '10.96.1.1:80': ['10.1.0.1:80'], '10.96.3.1:80': ['10.1.0.3:80'] };
    expect(await ovn.balanced('a')).toEqual({ ...others, '10.96.2.1:80': ['10.1.0.2:80'] });
    expect(await ovn.balanced('b')).toEqual(others);
  });

  test('the groups installed equal render after each of a run of random changes', async () => {
    const oneOf = fc.constantFrom;
    const values = fc.record(
      {
        V: oneOf('10.96.0.1', '10.96.0.2', '10.96.0.3', 'fd00::1', 'x'),
        V6: oneOf('fd00::1', 'FD00:0::2', '[fd00::3]'),
        P: oneOf('81', '82', '0'),
        B: oneOf('10.1.0.1:80', '10.1.0.2:80, 10.1.0.3:81', '', '10.1.0.1'),
        I: oneOf('10.1.0.4', '10.1.0.5', 'fd01::4'),
        B6: oneOf('[fd01::1]:80', '[fd01::2]:80,[FD01::0:3]:80', 'fd01::1:80'),
      },
      { requiredKeys: [] },
    );
    const templates = fc.subarray(
      [
        balancer('one', { '^V:80': '^B', '^V:^P': '10.1.0.6:80 10.1.0.7:80' }),
        balancer('two', { '^{V}:81': '^B,^I:^P', '10.96.0.1:80': '^I:80' }, { zone: 'b' }),
        balancer('udp', { '^V:53': '^I:53' }, { protocol: 'udp' }),
        balancer('whole', { '10.96.9.9': '^I' }),
        balancer('six', { '^V6:80': '^B6', '[fd00::9]:^P': '[fd01::9]:80,[^I]:80' }, { addressFamily: 'ipv6' }),
      ],
      { minLength: 3 },
    );
    const sound = { V: '10.96.0.1', V6: 'fd00::1', P: '83', B: '10.1.0.1:80', I: '10.1.0.4', B6: '[fd01::1]:80' };
    for (const [chosen, ...own] of fc.sample(fc.tuple(templates, values, values), { seed: 10, numRuns: 25 })) {
      await install(
        chosen,
        variables('all', '', sound),
        CHASSIS.map((name, i) => variables(name, name, own[i])),
      );
      await expectRendered(JSON.stringify([chosen, own]));
    }
  });

  test('what was seen of OVN holds through the writer, but for what render refuses', async ({ skip }) => {
    const { cases } = JSON.parse(readFileSync(outsideData('ovn/observed-cases.json', { skip }), 'utf8'));
    for (const { case: name, vips, variables: values, options, installed } of cases) {
      // The writer always sets this option.
      if (!options.template) continue;
      await install(balancer('case', vips, { addressFamily: options['address-family'] }), variables('all', '', values));
      await expectRendered(name);
      const seen = Object.values(installed).filter(Array.isArray);
      if (rig.render('a').problems.length === 0) expect(Object.values(await ovn.balanced('a')), name).toEqual(seen);
    }
  });

  test("the load balancers of OVN's own tests are installed as those expect", async ({ skip }) => {
    const { loadBalancers } = JSON.parse(readFileSync(outsideData('ovn/upstream-cases.json', { skip }), 'utf8'));
    for (const { vip, backends, variables: values, expected } of loadBalancers) {
      const addressFamily = expected?.vip.startsWith('[') ? 'ipv6' : 'ipv4';
      await install(balancer('case', { [vip]: backends }, { addressFamily }), variables('all', '', values));
      expect(await ovn.balanced('a')).toEqual(expected ? { [expected.vip]: expected.backends } : {});
    }
  });

  test('an ACL or a policy has the flows that its expanded match would have, on the hosts that have it', async () => {
    const acl = (id, priority, match, { zone, ...on } = { switches: ['sw'] }) =>
      template(id, { zone, acl: { direction: 'from-lport', priority, match, action: 'drop', ...on } });
    const policy = {
      priority: 904,
      match: 'ip4.src == ^SOURCE',
      action: 'reroute',
      nexthops: ['10.1.0.9'],
      routers: ['r'],
    };
    const rules = [
      acl('set', 901, 'ip4.src == {^SOURCE, 10.7.0.9} && ^{WHAT}'),
      acl('zoned', 902, 'udp.dst == 53 && ip4', { zone: 'b', switches: ['sw'] }),
      acl('physics/wide', 903, 'tcp || ^WHAT', { portGroups: ['pg'] }),
      template('detour', { policy }),
    ];
    await install(
      rules,
      project('physics', { portGroups: ['pg'] }),
      variables('a', 'a', { SOURCE: '10.7.0.1', WHAT: 'tcp.dst == 22' }),
      variables('b', 'b', { SOURCE: '10.7.0.2', WHAT: '1) || (1' }),
      variables('physics/all', '', { WHAT: 'udp' }),
    );
    const flowsOf = async (chassis) =>
      (await ovn.flows(chassis)).flatMap((flow) => flow.match(/priority=1?90\d,.*/) ?? []).sort();
    const installed = { a: await flowsOf('a'), b: await flowsOf('b') };
    const priorities = (flows) => [...new Set(flows.map((flow) => Number(flow.match(/\d+/))))];
    expect([priorities(installed.a), priorities(installed.b)]).toEqual([
      [1901, 1903, 904],
      [1902, 904],
    ]);

    const renderings = CHASSIS.map((chassis) => [chassis, rig.render(chassis).templates]);
    await install();
    for (const [chassis, rendered] of renderings) {
      for (const [id, { match }] of Object.entries(rendered)) {
        const { acl } = rules.find(({ metadata }) => id.endsWith(metadata.name)).spec;
        if (acl)
          await ovn.nbctl('acl-add', acl.portGroups?.[0] ?? 'sw', 'from-lport', `${acl.priority}`, match, 'drop');
        else await ovn.nbctl('lr-policy-add', 'r', '904', match, 'reroute', '10.1.0.9');
      }
      await ovn.settle();
      expect(installed[chassis]).toEqual(await flowsOf(chassis));
      await nbctl('acl-del sw -- acl-del pg -- lr-policy-del r');
    }
  });
});
