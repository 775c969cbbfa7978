import { randomUUID } from 'node:crypto';
import { afterEach, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { document, slice } from '../../aws/documents.ts';
import { until } from '../../support/processes.ts';
import { PatientLab } from './patient-lab.ts';
import { hostOf, Tenant } from './tenant.ts';

const openstack = { image: 'linux', networks: [] };
const resources = { cpu: 1, memory: '128Mi' };
const host = (name, hostname) => ({ name, hostname, resources: { cpu: 4, memory: '2Gi' } });

export function zonesSuite(cloud) {
  describe('zones, through the whole stack and by OS_* variables', () => {
    let [lab, tenant] = [];
    const compute = (request, body, token) => cloud().call('compute', request, body, token);
    const declare = (zones, more) =>
      lab.apply(
        document('Topology', tenant.name, { driver: 'openstack', levels: ['rack'], zones, ...more }),
        document('Project', 'physics', { openstack: { project: tenant.id } }),
      );
    const submit = (name, group) => lab.apply(slice(name, { duration: '1h' }, { openstack, resources, ...group }));
    const aggregates = async () =>
      Object.fromEntries((await tenant.aggregates()).map(({ metadata, hosts }) => [metadata.zone, hosts.sort()]));

    /** Takes all of a host's disk in Placement, where Nova sees it and Fairslice does not. */
    async function fill(hostname) {
      const placement = (request, body) => cloud().call('placement', request, body);
      const [{ uuid }] = (await placement(`GET /resource_providers?name=${hostname}`)).resource_providers;
      const { total, reserved } = await placement(`GET /resource_providers/${uuid}/inventories/DISK_GB`);
      const { usages } = await placement(`GET /resource_providers/${uuid}/usages`);
      const allocations = [{ resource_provider: { uuid }, resources: { DISK_GB: total - reserved - usages.DISK_GB } }];
      const path = `/allocations/${randomUUID()}`;
      await placement(`PUT ${path}`, { allocations });
      onTestFinished(() => placement(`DELETE ${path}`));
    }

    beforeEach(async () => {
      [lab, tenant] = [new PatientLab(), await Tenant.create(cloud())];
      Object.assign(lab.env, cloud().adminEnv);
      await lab.up('--openstack');
    });
    afterEach(async () => {
      await lab.close();
      await tenant.close();
    });

    test("an active/backup pair lands in two racks' aggregates, and is placed again when one rack is full", async () => {
      await declare([1, 2, 3].map((n) => ({ name: `r${n}`, hosts: [host('h1', `compute${n}`)] })));
      const pair = { count: 2, active: 1, placement: { spread: 'rack' } };
      const racksOf = async ({ instances }) => {
        const [servers, members] = [await tenant.servers(), await aggregates()];
        expect(servers.map(({ id }) => id).sort()).toEqual(instances.map(({ outputs }) => outputs.serverId).sort());
        return instances.map(({ host, outputs }) => {
          const [rack, server] = [host.split('.')[0], servers.find(({ id }) => id === outputs.serverId)];
          expect([server.flavor.extra_specs.zone, members[rack]]).toEqual([host, [hostOf(server)]]);
          return rack;
        });
      };

      await submit('first', pair);
      expect(await racksOf(await lab.reach('first', 'Running'))).toEqual(['r1', 'r2']);
      const roles = async () => (await tenant.servers()).map(({ metadata }) => metadata['fairslice:role']).join();
      await until(async () => /active.*backup|backup.*active/.test(await roles()));
      expect(await tenant.flavors()).toMatchObject([1, 2].map(() => ({ 'os-flavor-access:is_public': false })));
      await lab.end('first');
      await lab.reach('first', 'Ended');

      await fill('compute2');
      await submit('second', pair);
      const status = await lab.reach('second', 'Running');
      expect(status).toMatchObject({ attempt: 2, failedOn: ['r2.h1'] });
      await until(async () => (await tenant.servers()).length === 2);
      expect((await racksOf(status)).sort()).toEqual(['r1', 'r3']);
    });

    test('steered by zone, Nova picks the host and the ledger follows; aggregates follow the tree', async () => {
      const name = `${tenant.name}-theirs`;
      const { aggregate } = await compute('POST /os-aggregates', { aggregate: { name } });
      await compute(`POST /os-aggregates/${aggregate.id}/action`, { set_metadata: { metadata: { zone: 'theirs' } } });
      const hosts = [host('h1', 'compute1'), host('h2', 'compute2')];
      await declare([{ name: 'r1', hosts }], { openstack: { steer: 'zone' } });
      await fill('compute1');
      await submit('job');
      expect(await lab.reach('job', 'Running')).toMatchObject({ attempt: 1, instances: [{ host: 'r1.h2' }] });
      const [server] = await tenant.servers();
      expect([hostOf(server), server.flavor.extra_specs.zone]).toEqual(['compute2', 'r1']);
      const listed = await lab.client.hosts.list();
      expect(listed.map(({ used }) => used.cpu)).toEqual([0, 1]);
      const kept = { theirs: [], 'r1.h2': ['compute2'] };
      expect(await aggregates()).toEqual({ ...kept, r1: ['compute1', 'compute2'], 'r1.h1': ['compute1'] });

      await declare([
        { name: 'r1', hosts: [hosts[1]] },
        { name: 'r2', hosts: [hosts[0]] },
      ]);
      await lab.kill(lab.server.child);
      await lab.up('--openstack');
      await expect
        .poll(aggregates, { timeout: 60_000, interval: 500 })
        .toEqual({ ...kept, r1: ['compute2'], r2: ['compute1'], 'r2.h1': ['compute1'] });
    });

    test('a server that Fairslice did not start takes room for as long as it is there, and is left alone', async () => {
      await declare([{ name: 'r1', hosts: [host('h1', 'compute1')] }]);
      const description = tenant.name;
      const { flavor } = await compute('POST /flavors', {
        flavor: { name: tenant.name, description, vcpus: 4, ram: 64, disk: 1 },
      });
      const fields = {
        name: 'theirs',
        flavorRef: flavor.id,
        imageRef: tenant.image,
        networks: 'none',
        host: 'compute1',
      };
      const { server } = await compute('POST /servers', { server: fields }, (await tenant.addUser('admin')).token);
      await until(async () => (await lab.client.hosts.list())[0].used.cpu === 4);

      await submit('job');
      expect(await lab.when('job', ({ reason }) => reason.code !== 'submitted')).toMatchObject({ phase: 'Queued' });
      await until(async () => (await tenant.servers())[0].status === 'ACTIVE');
      expect(await tenant.servers()).toMatchObject([{ id: server.id, metadata: {} }]);
      await compute(`DELETE /servers/${server.id}`);
      expect(await lab.reach('job', 'Running')).toMatchObject({ attempt: 1 });
    });
  });
}
