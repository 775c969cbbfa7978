import { createRemoteJWKSet, jwtVerify } from 'jose';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { document, project, shellImage, slice, topology, zone } from '../support/documents.ts';
import { Lab } from '../support/lab.ts';
import { until } from '../support/processes.ts';

const lab = new Lab();
const pool = topology(zone('padua', 'simulated', 1, 32), zone('lyon', 'simulated', 1, 32));
const PHYSICS = { project: 'physics' };
const tokens = {};
const as = (name) => lab.clientFor(tokens[name]);
const cliAs = (name, line) => lab.run(line.split(' '), { env: { FAIRSLICE_TOKEN: tokens[name] } });
const refused = (call, status = 403) => expect(call).rejects.toMatchObject({ status });

beforeAll(async () => {
  await lab.up();
  await lab.apply(pool, project('physics', { users: { ana: 1, bo: 1, max: 1 } }), project('biology'));
  tokens.ana = (await lab.run('token create --project physics --user ana --json'.split(' '))).json.token;
  const others = {
    bo: { ...PHYSICS, user: 'bo' },
    max: { ...PHYSICS, user: 'max', role: 'manager' },
    namesake: { project: 'biology', user: 'ana' },
    runner: { role: 'runner', zone: 'lyon' },
  };
  for (const [name, request] of Object.entries(others)) tokens[name] = (await lab.client.createToken(request)).token;
  await as('ana').apply([slice('anas')]);
  await lab.reach('anas', 'Running');
});
afterAll(() => lab.close());

describe.concurrent('roles', () => {
  test("a member can neither read nor change another project's slices, even under the same user name", async () => {
    const other = as('namesake');
    await refused(other.get('Slice', 'anas', PHYSICS));
    await refused(other.get('Slice', 'anas'), 404);
    await refused(other.list('Slice', PHYSICS));
    await refused(other.explain('anas', PHYSICS));
    await refused(other.logs('anas', {}, PHYSICS));
    await refused(other.renew('anas', '1s', PHYSICS));
    await refused(other.delete('Slice', 'anas', PHYSICS));
    await refused(other.apply([slice('planted')]));
    expect(await other.list('Slice')).toEqual([]);
    expect((await cliAs('namesake', 'get slice anas -p physics')).code).toBe(1);
  });

  test("a member sees a colleague's slice, and can neither change nor end it", async () => {
    expect((await cliAs('bo', 'delete slice anas')).code).toBe(1);
    expect((await lab.submit([slice('anas', { count: 2 })], tokens.bo)).code).toBe(1);
    await refused(as('bo').renew('anas', '1s'));
    expect(await as('bo').get('Slice', 'anas')).toMatchObject({
      metadata: { owner: 'ana', generation: 1 },
      status: { phase: 'Running' },
    });
  });

  test("a member cannot put a slice on a colleague's account", async () => {
    const { spec } = slice('gift');
    await refused(as('bo').apply([document('Slice', 'gift', spec, { owner: 'ana' })]));
  });

  test.each(['ana', 'max', 'runner'])('%s cannot act as an operator', async (name) => {
    const policy = document('Policy', 'lab', { containers: { registries: ['docker.io'] } });
    for (const each of [pool, project('physics', { shares: 99 }), shellImage('mine', 'true'), policy])
      await refused(as(name).apply([each]));
    await refused(as(name).delete('Project', 'biology'));
    for (const role of ['operator', 'runner']) await refused(as(name).createToken({ role }));
    await refused(as(name).createToken({ ...PHYSICS, user: 'bo', role: 'manager' }));
  });

  test("a manager ends members' slices and gives out their tokens, in its own project only", async () => {
    await as('bo').apply([slice('bos')]);
    expect((await cliAs('max', 'delete slice bos')).code).toBe(0);
    await lab.reach('bos', 'Ended');
    expect(await as('max').createToken({ user: 'bo' })).toMatchObject({ role: 'member', project: 'physics' });
    await refused(as('max').createToken({ project: 'biology', user: 'bo' }));
    await refused(as('bo').createToken({ user: 'ana' }));
  });

  test("a runner's token reaches its own zone and nothing else", async () => {
    const { code, stderr } = await cliAs('runner', 'runner --zone padua');
    expect(code).toBe(1);
    expect(stderr).toContain('this token is for zone lyon');
    await refused(as('runner').list('Slice'));
    const [embedded] = await lab.client.listRunners();
    await refused(as('runner').sync(embedded.id, { epoch: 1, cursor: 0 }));
    await refused(as('ana').sync(embedded.id, { epoch: 1, cursor: 0 }));
  });
});

describe.concurrent('tokens and tickets', () => {
  test('a missing or mistyped token is turned away', async () => {
    for (const token of [undefined, 'nonsense', `${tokens.ana}x`]) await refused(lab.clientFor(token).whoami(), 401);
  });

  test('a revoked token stops working at once', async () => {
    const { token, id } = await lab.client.createToken({ ...PHYSICS, user: 'ana' });
    expect(await lab.clientFor(token).whoami()).toMatchObject({ user: 'ana' });
    await refused(as('bo').revokeToken(id));
    expect((await lab.run(['token', 'revoke', token])).code).toBe(0);
    await expect(lab.clientFor(token).whoami()).rejects.toThrow(/revoked/);
  });

  test('a token expires', async () => {
    const { token, expiresAt } = await lab.client.createToken({ ...PHYSICS, user: 'ana', expiresIn: '1s' });
    await until(() => Date.now() > Date.parse(expiresAt));
    await expect(lab.clientFor(token).whoami()).rejects.toThrow(/expired/);
  });

  test('only the owner reads tickets, and stock jose verifies them against the published keys', async () => {
    for (const client of [as('bo'), as('max'), lab.client]) {
      const seen = [await client.get('Slice', 'anas', PHYSICS), await client.list('Slice', PHYSICS)];
      expect(JSON.stringify(seen)).not.toMatch(/eyJ[\w-]+\.[\w-]+\./);
    }
    const { tickets, endsAt } = (await as('ana').get('Slice', 'anas')).status;
    const keys = createRemoteJWKSet(new URL('/v1/jwks', lab.server.url));
    const { payload } = await jwtVerify(tickets[0], keys, { algorithms: ['ES256'] });
    expect(payload).toMatchObject({ project: 'physics', slice: 'anas' });
    expect(payload.exp).toBeCloseTo(Date.parse(endsAt) / 1000, 2);
  });
});
