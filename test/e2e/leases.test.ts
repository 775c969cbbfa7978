import { expect } from 'vitest';
import { project, slice, topology, zone } from '../support/documents.ts';
import { test } from '../support/lab-test.ts';
import { until } from '../support/processes.ts';

test('an open-ended, funded lease is held, handed over, launched into and released', async ({ lab }) => {
  await lab.up();
  await lab.apply(
    topology(zone('padua', 'process', 1, 4)),
    project('physics', { mode: 'static', quota: { cpu: 3 } }),
    project('chem'),
    project('bio'),
    lab.image('web', 'echo up >>started; sleep 600'),
  );
  const person = async (project, user, role) => {
    const { token } = await lab.client.createToken({ project, user, role });
    const run = (line) => lab.run([...line.split(' '), '--json'], { env: { FAIRSLICE_TOKEN: token } });
    return Object.assign(lab.clientFor(token), { run });
  };
  const [ana, bo, cy] = [await person('physics', 'ana'), await person('physics', 'bo'), await person('chem', 'cy')];
  const [mo, stranger] = [await person('chem', 'mo', 'manager'), await person('bio', 'eve', 'manager')];
  const refused = (call, status) => expect(call).rejects.toMatchObject({ status });
  const room = (group) => {
    const plain = slice('room', { duration: 'unlimited', count: 4, minCount: 2, ...group });
    return [{ ...plain, spec: { ...plain.spec, funding: { physics: '25%', chem: '75%' } } }];
  };

  await ana.apply(room({ count: 3 }));
  const [stale] = (await mo.leases.funding()).items;
  await ana.apply(room());
  const [{ terms, consent }] = (await mo.run('funding')).json.items;
  expect([consent, (await lab.status('room')).reason.code]).toEqual(['awaited', 'awaiting-consent']);
  await refused(mo.leases.fund('physics', 'room', { terms: stale.terms }), 409);
  await refused(cy.leases.fund('physics', 'room', { terms }), 403);
  await refused(stranger.leases.fund('physics', 'room', { terms }), 404);
  await refused(stranger.leases.fund('physics', 'room', { terms, funder: 'chem' }), 403);
  expect((await mo.run(`fund slice room --project physics --terms ${terms}`)).code).toBe(0);
  const running = await lab.reach('room', 'Running');
  expect(running).toMatchObject({ openEnded: true, groups: { main: { granted: 3 } }, consents: { chem: 'agreed' } });
  expect(running.endsAt).toBeUndefined();
  await refused(mo.leases.fund('physics', 'room', { terms, refuse: true }), 409);

  await refused(bo.leases.takeOver('room'), 403);
  await refused(bo.leases.handOver('room', 'bo'), 403);
  await ana.leases.handOver('room', 'bo');
  expect((await ana.run('release slice room --keep main=2')).code).toBe(0);
  // That changed the slice, which voids the offer.
  await refused(bo.leases.takeOver('room'), 403);
  expect((await ana.run('hand-over slice room --to bo')).code).toBe(0);
  await refused(lab.client.leases.takeOver('room', { project: 'physics' }), 403);
  expect((await bo.run('take-over slice room')).code).toBe(0);

  for (const call of [() => ana.renew('room', '1h'), () => ana.leases.release('room'), () => ana.apply(room())])
    await refused(call(), 403);
  expect((await ana.get('Slice', 'room')).status.tickets).toBeUndefined();
  expect((await bo.get('Slice', 'room')).status.tickets).toHaveLength(1);
  await bo.apply(room({ count: 2, image: 'web' }));
  await until(() => lab.lines('started').length === 2);
  expect((await lab.run(['drain', 'padua.h1'])).stdout).toContain('will never be empty by itself');

  expect((await bo.run('release slice room')).code).toBe(0);
  await lab.reach('room', 'Ended');
  await refused(bo.leases.release('room', { keep: { main: 1 } }), 409);
  const rows = await until(async () => {
    const { users } = await lab.client
      .quotas()
      .then(({ projects }) => projects.find((each) => each.project === 'physics'));
    return users.length === 0 && lab.client.usage({ by: 'user' });
  });
  const usageOf = (user) => rows.find((row) => row.user === user).usage;
  for (const user of ['ana', 'bo']) expect(usageOf(`${user}:physics`) / usageOf(user)).toBeCloseTo(3, 1);
  expect(lab.server.log).not.toContain('TimeoutOverflowWarning');
});
