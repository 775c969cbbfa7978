import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { POOL_KEY } from '../../../src/drivers/openstack/aggregates.ts';
import { document } from '../../support/documents.ts';
import { Lab } from '../../support/lab.ts';
import { freePorts } from '../peer.ts';
import { suffixed, Tenant } from './tenant.ts';

/** It looks seldom, since each look costs Keystone a validation. */
const until = (look) => vi.waitUntil(look, { interval: 1000, timeout: 240_000 });

export function queueSuite(cloud) {
  describe("the queue behind Nova's API", { timeout: 600_000 }, () => {
    let [lab, runner, token, port, pool, flavor, physics, biology, plain] = [];
    const cleanUps = [];
    const origin = () => `http://127.0.0.1:${port}`;

    async function tenantWith(project, spec) {
      const tenant = await Tenant.create(cloud());
      cleanUps.push(() => tenant.close());
      return Object.assign(tenant, { project, spec, user: await tenant.addUser() });
    }

    const declare = (more) =>
      lab.apply(
        [physics, biology, plain].map(({ project, spec, id }) =>
          document('Project', project, { ...spec, ...more, openstack: { project: id } }),
        ),
      );

    async function startRunner() {
      const flags = ['--zone', 'cloud', '--data', 'runner', '--openstack', '--compute-port', `${port}`];
      runner = lab.spawn(['runner', ...flags], { ...cloud().adminEnv, FAIRSLICE_TOKEN: token });
      runner.stderr.resume();
      await until(async () => (await api(physics.user, 'GET /servers').catch(() => ({}))).status === 200);
    }

    /** A plain HTTP call to the endpoint. */
    async function api({ token }, request, body, version = '2.74') {
      const [method, path] = request.split(' ');
      const headers = {
        'x-auth-token': token,
        'x-openstack-nova-api-version': version,
        'content-type': 'application/json',
      };
      const url = path.startsWith('http') ? path : `${origin()}/v2.1${path}`;
      const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
      const text = await response.text();
      return { status: response.status, text, ...(text.startsWith('{') && JSON.parse(text)) };
    }

    /** The real client, which finds the endpoint in the catalog. */
    function openstack({ id, user }, command) {
      const { OS_AUTH_URL } = cloud().adminEnv;
      const env = {
        OS_AUTH_URL,
        OS_AUTH_TYPE: 'v3token',
        OS_TOKEN: user.token,
        OS_PROJECT_ID: id,
        OS_INTERFACE: 'admin',
      };
      return cloud().run('openstack', command.split(' '), env);
    }

    const bodyFor = ({ image }, name, more) => ({
      name,
      imageRef: image,
      flavorRef: flavor,
      networks: 'none',
      ...more,
    });
    const create = (tenant, name, more, hints) =>
      api(tenant.user, 'POST /servers', { server: bodyFor(tenant, name, more), 'os:scheduler_hints': hints });
    const show = async (tenant, id) => (await api(tenant.user, `GET /servers/${id}`)).server;
    const booted = (tenant, id) =>
      until(async () => {
        const server = await show(tenant, id);
        if (server.status === 'ERROR') throw new Error(server.fault.message);
        return server.status === 'ACTIVE' && server;
      });
    const namesIn = async (tenant, query = '') =>
      (await api(tenant.user, `GET /servers?${query}`)).servers.map(({ name }) => name);
    const queue = (verb) => lab.client.changeQueue(verb);

    beforeAll(async () => {
      [lab, flavor, [port]] = [new Lab(), suffixed('small'), await freePorts(1)];
      [physics, biology, plain] = await Promise.all([
        tenantWith('physics', { shares: 70 }),
        tenantWith('biology', { shares: 30 }),
        tenantWith('plain', { mode: 'fcfs', quota: { cpu: 2 } }),
        lab.up('--no-runner'),
      ]);
      pool = physics.name;
      const call = cloud().call.bind(cloud());
      await call('compute', 'POST /flavors', { flavor: { id: flavor, name: flavor, vcpus: 1, ram: 128, disk: 1 } });
      cleanUps.push(() => call('compute', `DELETE /flavors/${flavor}`));
      const extra_specs = { 'hw:watchdog_action': 'reset', [`aggregate_instance_extra_specs:${POOL_KEY}`]: pool };
      await call('compute', `POST /flavors/${flavor}/os-extra_specs`, { extra_specs });
      for (const { id: service_id, type } of (await call('identity', 'GET /services')).services) {
        const url = type === 'compute' ? `${origin()}/v2.1` : cloud().urlOf(type);
        const body = { endpoint: { service_id, url, interface: 'admin', region_id: 'RegionOne' } };
        const { endpoint } = await call('identity', 'POST /endpoints', body);
        cleanUps.push(() => call('identity', `DELETE /endpoints/${endpoint.id}`));
      }

      const hosts = [{ name: 'compute4', resources: { cpu: 12, memory: '4Gi' } }];
      await lab.apply(
        document('Topology', pool, { zones: [{ name: 'cloud', driver: 'openstack', hosts }] }),
        document('Policy', pool, { gracePeriod: '1s' }),
      );
      await declare();
      ({ token } = await lab.client.createToken({ role: 'runner', zone: 'cloud' }));
      await startRunner();
    });

    afterEach(async () => {
      for (const tenant of [physics, biology, plain])
        for (const { id } of (await api(tenant.user, 'GET /servers')).servers)
          await api(tenant.user, `DELETE /servers/${id}`);
      await queue('resume');
      await until(async () =>
        (await lab.client.list('Slice')).every(({ status }) => /Ended|Failed|Rejected/.test(status.phase)),
      );
    });

    afterAll(async () => {
      await lab?.close();
      for (const cleanUp of cleanUps.reverse()) await cleanUp();
    });

    test('projects at 70/30 ask for more than the shared part holds, and take turns; one in fcfs mode sees plain Nova', async () => {
      const flags = `--os-compute-api-version 2.74 server create --image linux --flavor ${flavor} --nic none`;
      await queue('pause');
      const askedAt = Date.now();
      const direct = JSON.parse(await openstack(plain, `${flags} -f json direct`));
      await booted(plain, direct.id);
      expect(await plain.servers()).toMatchObject([{ id: direct.id, flavor: { original_name: flavor } }]);
      // Long enough for ten to boot at once, on a machine as slow as this one is.
      const lifetimeS = 15 + Math.ceil((3 * (Date.now() - askedAt)) / 1000);
      await declare({ maxLifetime: `${lifetimeS}s` });
      onTestFinished(() => declare());

      // Biology asks first, and would have 5 of the 10 cpus if the order were that of arrival.
      await openstack(biology, `${flags} --min 5 --max 5 bio`);
      expect((await create(physics, 'phy', { max_count: 7 })).status).toBe(202);
      const waited = openstack(physics, `${flags} --wait -f json last`);
      await Promise.race([waited, until(async () => (await namesIn(physics)).includes('last'))]);
      const listed = JSON.parse(await openstack(biology, 'server list --long -f json'));
      expect(listed).toMatchObject(Array(5).fill({ Status: 'BUILD', 'Task State': 'scheduling' }));
      expect([await physics.servers(), await biology.servers()]).toEqual([[], []]);

      await queue('resume');
      const last = JSON.parse(await waited);
      expect(last).toMatchObject({ name: 'last', status: 'ACTIVE' });

      const slices = await until(async () => {
        const all = await lab.client.list('Slice');
        return all.every(({ status }) => /Ended|Failed|Rejected/.test(status.phase)) && all;
      });
      expect(slices.map(({ status }) => [status.phase, status.reason.code])).toEqual(
        Array(13).fill(['Ended', 'lease-ended']),
      );
      const inOrder = slices.toSorted((a, b) => a.status.grantedAt.localeCompare(b.status.grantedAt));
      const [first, second] = [inOrder.slice(0, 10), inOrder.slice(10)];
      expect(first.filter(({ metadata }) => metadata.project === 'physics')).toHaveLength(7);
      expect(second[0].status.grantedAt >= first[0].status.endsAt).toBe(true);
      expect(second.map(({ metadata }) => metadata.name)).toContain(last.id);
      for (const { metadata, status } of slices) {
        expect(metadata.owner).toBe({ physics, biology }[metadata.project].user.name);
        expect(Date.parse(status.endsAt) - Date.parse(status.grantedAt)).toBe(lifetimeS * 1000);
        expect([status.instances[0].startedAt < status.endsAt, status.reached.Ended >= status.endsAt]).toEqual([
          true,
          true,
        ]);
      }
      expect([await physics.servers(), await biology.servers(), await namesIn(physics)]).toEqual([[], [], []]);
      expect(await namesIn(plain)).toEqual(['direct']);
    });

    test('the whole request is honoured at boot, by a runner that has restarted since', async () => {
      const { user } = physics;
      const network = await physics.addNetwork('inner', '10.44.0.0/24');
      const firewall = await physics.addSecurityGroup('web');
      const { keypair } = await api(user, 'POST /os-keypairs', { keypair: { name: 'laptop' } });
      const { server_group } = await api(user, 'POST /os-server-groups', {
        server_group: { name: 'g', policy: 'anti-affinity' },
      });
      const user_data = Buffer.from('#!/bin/sh\necho hush\n').toString('base64');
      const kept = { metadata: { role: 'db' }, tags: ['blue'], key_name: keypair.name, description: 'Ours' };
      const asked = {
        ...kept,
        user_data,
        adminPass: 'hush-hush',
        networks: [{ uuid: network }],
        security_groups: [{ name: firewall }],
      };
      await queue('pause');
      const {
        server: { id, adminPass },
      } = await create(physics, 'db', asked, { group: server_group.id, duration: '20m' });
      expect([adminPass, await show(physics, id)]).toMatchObject(['hush-hush', { ...kept, id, status: 'BUILD' }]);
      const colleague = await physics.addUser();
      const readable =
        (await api(colleague, `GET /servers/${id}`)).text + JSON.stringify(await lab.client.list('Slice'));
      expect([readable.includes('hush'), readable.includes(user_data)]).toEqual([false, false]);

      await lab.kill(runner);
      await startRunner();
      await queue('resume');
      const shown = await booted(physics, id);
      const [real] = await physics.servers();
      expect(real).toMatchObject({
        ...kept,
        name: 'db',
        user_id: user.id,
        'OS-EXT-SRV-ATTR:user_data': user_data,
        flavor: { vcpus: 1, ram: 128, extra_specs: { 'hw:watchdog_action': 'reset', zone: 'cloud.compute4' } },
        addresses: { inner: [{ version: 4 }] },
        security_groups: [{ name: 'web' }],
      });
      expect(shown).toMatchObject({ id, 'fairslice:nova_id': real.id, flavor: { original_name: flavor } });
      expect([shown.metadata, shown.links[0].href]).toEqual([kept.metadata, `${origin()}/v2.1/servers/${id}`]);
      const { endsAt, grantedAt } = await lab.status(id);
      expect(Date.parse(endsAt) - Date.parse(grantedAt)).toBe(20 * 60_000);
      expect((await api(user, `GET /os-server-groups/${server_group.id}`)).server_group.members).toEqual([id]);
    });

    test('the first id goes on working after the boot and a restart of the runner, and a resize is refused', async () => {
      const { user } = physics;
      const { id } = (await create(physics, 'db')).server;
      const { 'fairslice:nova_id': novaId } = await booted(physics, id);
      await lab.kill(runner);
      await startRunner();
      expect((await api(user, `PUT /servers/${id}/tags/red`)).status).toBe(201);
      expect((await api(user, `GET /servers/${id}/os-instance-actions`)).instanceActions).toMatchObject([
        { instance_uuid: id },
      ]);
      expect((await api(cloud(), `GET /servers/${id}`)).server.id).toBe(id);
      expect((await api(biology.user, `GET /servers/${id}`)).status).toBe(404);
      for (const query of [`flavor=${flavor}`, 'tags=red', 'status=ACTIVE'])
        expect((await api(user, `GET /servers?${query}`)).servers, query).toMatchObject([{ id }]);
      for (const either of [id, novaId]) {
        const resized = await api(user, `POST /servers/${either}/action`, { resize: { flavorRef: flavor } });
        expect(resized.forbidden.message).toContain('takes turns');
      }
      await api(user, `POST /servers/${id}/action`, { 'os-stop': null });
      await until(async () => (await show(physics, id)).status === 'SHUTOFF');
      await openstack(physics, 'server delete --wait db');
      await lab.reach(id, 'Ended');
      await until(async () => (await physics.servers()).length === 0);
    });

    test('waiting servers are listed with filters and pages, and deleted, within their project', async () => {
      const { user } = physics;
      await booted(physics, (await create(physics, 'up')).server.id);
      await queue('pause');
      const { reservation_id } = await create(physics, 'web', {
        min_count: 3,
        tags: ['x'],
        return_reservation_id: true,
      });
      const { id } = (await create(physics, 'db')).server;
      const all = ['db', 'web-3', 'web-2', 'web-1', 'up'];
      for (const [query, names] of Object.entries({
        '': all,
        'name=^web-[12]$': ['web-2', 'web-1'],
        'status=active': ['up'],
        'status=BUILD&not-tags=x': ['db'],
        'flavor=other': [],
        'ip=10.': [],
        [`reservation_id=${reservation_id}`]: all.slice(1, 4),
        'sort_key=display_name&sort_dir=asc': all.toSorted(),
      }))
        expect(await namesIn(physics, query), query).toEqual(names);
      const pages = [];
      for (let next = '/servers/detail?limit=2'; next; ) {
        const { servers, servers_links } = await api(user, `GET ${next}`);
        pages.push(servers.map(({ name }) => name));
        next = servers_links?.[0].href;
      }
      expect(pages).toEqual([all.slice(0, 2), all.slice(2, 4), all.slice(4)]);
      expect((await api(cloud(), `GET /servers?all_tenants=1&project_id=${physics.id}`)).servers).toHaveLength(5);
      expect((await api(biology.user, 'GET /servers?all_tenants=1')).status).toBe(403);
      expect(await namesIn(biology)).toEqual([]);
      expect((await api(user, `GET /servers/${id}`, undefined, '2.1')).server.flavor.id).toBe(flavor);

      const reader = await physics.addUser('reader');
      const tried = [
        [biology.user, 404],
        [reader, 403],
        [{ token: 'none' }, 401],
      ];
      for (const [caller, status] of tried) expect((await api(caller, `DELETE /servers/${id}`)).status).toBe(status);
      expect((await api(user, `POST /servers/${id}/action`, { reboot: { type: 'SOFT' } })).status).toBe(409);
      await openstack(physics, `server delete --wait ${id}`);
      expect((await lab.status(id)).phase).toBe('Ended');
      expect(await namesIn(physics, `marker=${id}`)).toEqual(all.slice(1));
    });

    test('what Nova would refuse is refused at once, in its words, and what cannot be queued says why', async () => {
      const before = (await lab.client.list('Slice')).length;
      const wrong = [
        { imageRef: biology.image },
        { flavorRef: 'huge' },
        { key_name: 'lost' },
        { host: 'compute4' },
        { name: '' },
        { min_count: 3, max_count: 2 },
      ];
      for (const more of wrong) {
        const body = { server: bodyFor(physics, 'no', more) };
        const [ours, novas] = [
          await api(physics.user, 'POST /servers', body),
          await api(physics.user, `POST ${cloud().urlOf('compute')}/servers`, body),
        ];
        expect([ours, ours.status >= 400]).toEqual([novas, true]);
      }
      const volume = {
        uuid: crypto.randomUUID(),
        source_type: 'volume',
        destination_type: 'volume',
        delete_on_termination: true,
      };
      for (const [more, hints, cause] of [
        [{}, { group: crypto.randomUUID() }, 'Instance group'],
        [{}, { duration: 'soon' }, 'duration'],
        [{ max_count: 101 }, {}, '100 servers at most'],
        [{ block_device_mapping_v2: [volume] }, {}, 'delete_on_termination'],
        [{ metadata: { 'fairslice:mark': 'x' } }, {}, 'reserved'],
      ])
        expect((await create(physics, 'no', more, hints)).badRequest.message).toContain(cause);
      expect(await lab.client.list('Slice')).toHaveLength(before);
      const endless = await create(physics, 'no', {}, { duration: 'unlimited' });
      expect(endless.forbidden.message).toContain('within a quota');
      expect([await namesIn(physics), await physics.servers()]).toEqual([[], []]);
    });

    test("discovery keeps a client on the endpoint, and Nova's other paths to a create are queued too", async () => {
      const { versions } = await api({ token: '' }, `GET ${origin()}/`);
      expect(versions.map(({ links }) => links[0].href)).toEqual([`${origin()}/v2/`, `${origin()}/v2.1/`]);
      await queue('pause');
      const { networks: _, ...server } = bodyFor(biology, 'old');
      for (const path of [`/v2.1/${biology.id}/servers`, '/v2/servers', '/v2.1/os-volumes_boot'])
        expect((await api(biology.user, `POST ${origin()}${path}`, { server }, '2.1')).status, path).toBe(202);
      expect([await namesIn(biology), await biology.servers()]).toEqual([['old', 'old', 'old'], []]);
      await queue('resume');
      for (const { id } of (await api(biology.user, 'GET /servers')).servers) await booted(biology, id);
    });

    test('neither a query nor a link to a flavor is read one way here and another by Nova', async () => {
      const secret = suffixed('secret');
      const size = { vcpus: 2, ram: 128, disk: 1, 'os-flavor-access:is_public': false };
      await cloud().call('compute', 'POST /flavors', { flavor: { id: secret, name: secret, ...size } });
      cleanUps.push(() => cloud().call('compute', `DELETE /flavors/${secret}`));
      await queue('pause');
      const { id } = (await create(physics, 'linked', { flavorRef: `${flavor}?x=/${secret}` })).server;
      expect((await show(physics, id)).flavor.original_name).toBe(flavor);
      const disguised = await api(physics.user, 'PUT /servers?a=1;_method=POST', { server: bodyFor(physics, 'no') });
      expect([disguised.status >= 400, await physics.servers()]).toEqual([true, []]);
    });

    test('a server whose user has lost her role fails with the cause, and doctor names one that went around', async () => {
      const user = await biology.addUser();
      await queue('pause');
      const { id } = (await create({ ...biology, user }, 'late')).server;
      await cloud().call('identity', `DELETE /users/${user.id}`);
      await queue('resume');
      const failed = await until(async () => (await show(biology, id)).fault);
      expect(failed.message).toContain('trust');

      const body = { server: bodyFor(biology, 'around') };
      const { server } = await cloud().call('compute', 'POST /servers', body, biology.user.token);
      await lab.kill(runner);
      await startRunner();
      const finding = await until(async () =>
        (await lab.client.health()).findings.find(({ check, healthy }) => check === 'servers' && !healthy),
      );
      expect(finding.message).toBe(`1 server went around the queue: ${server.id} of biology`);
      expect((await namesIn(biology)).sort()).toEqual(['around', 'late']);
    });
  });
}
