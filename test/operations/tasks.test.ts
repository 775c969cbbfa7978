import { expect, test } from 'vitest';
import { Injected } from '../faults/cloud.ts';
import { document, sliceSpec } from '../faults/people.ts';
import { eventually, inCalmWorld } from '../support/calm.ts';
import { test as labTest } from '../support/lab-test.ts';

const taskOf = async ({ client }, name) => (await client.listTasks()).find((task) => task.name === name);
const findingsOf = async ({ client }, which) => (await client.health()).findings.filter(which);

test('a suspended task runs only when asked, until it is resumed', () =>
  inCalmWorld(async ({ world, store, operator }) => {
    const { client } = operator;
    const version = () => store.scan('ledger').find(({ sk }) => sk === 'ranking').version;
    await client.apply([document('Slice', 'a', sliceSpec('a', { seconds: 90 }), { project: 'open' })]);
    await world.sleep(35_000);
    await client.suspendTask('priority');
    const [before, { lastRun }] = [version(), await taskOf(operator, 'priority')];
    await world.sleep(120_000);
    expect([version(), (await taskOf(operator, 'priority')).lastRun]).toEqual([before, lastRun]);

    const outcome = await client.runTask('priority');
    expect(version()).toBe(before + 1);
    expect(await taskOf(operator, 'priority')).toMatchObject({ suspended: { by: 'admin' }, lastRun: outcome });
    await client.resumeTask('priority');
    await eventually(world, async () => (await taskOf(operator, 'priority')).lastRun.at > outcome.at, 31_000);
  }));

test('doctor names suspended tasks, and does not take their silence for a fault', () =>
  inCalmWorld(async ({ world, operator }) => {
    for (const name of ['sweep', 'priority']) await operator.client.suspendTask(name, 'moving house');
    await operator.client.apply([document('Slice', 'a', sliceSpec('a', { seconds: 30 }), { project: 'open' })]);
    await world.sleep(25 * 60_000);
    expect(await findingsOf(operator, ({ healthy, deliberate }) => deliberate || !healthy)).toMatchObject([
      { check: 'sweep', healthy: true, message: expect.stringMatching(/^it is suspended, so a lost message/) },
      {
        check: 'tasks',
        healthy: true,
        message: expect.stringMatching(/sweep is suspended \(admin, 25m.*moving house/),
      },
      { check: 'priority', healthy: true },
    ]);
  }));

test("a run's error reaches whoever asked, doctor and the list, where it outlasts later runs", () =>
  inCalmWorld(async ({ store, operator }) => {
    const get = store.get.bind(store);
    store.get = (table, key) => {
      if (key.sk === 'ranking') throw new Injected('the table is gone');
      return get(table, key);
    };
    expect(await operator.client.runTask('priority')).toMatchObject({ error: 'the table is gone' });
    expect(await findingsOf(operator, ({ check }) => check === 'tasks')).toMatchObject([{ healthy: false }]);
    store.get = get;
    expect(await operator.client.runTask('priority')).not.toHaveProperty('error');
    expect((await taskOf(operator, 'priority')).lastFailure.error).toBe('the table is gone');
    expect(await findingsOf(operator, ({ healthy }) => !healthy)).toEqual([]);
  }));

test('a run that never ends is reported once its time is up', () =>
  inCalmWorld(async ({ store, operator }) => {
    const get = store.get.bind(store);
    store.get = (table, key) => (key.sk === 'ranking' ? new Promise(() => {}) : get(table, key));
    const patient = operator.clientWith({ patienceMs: 120_000 });
    expect((await patient.runTask('priority')).error).toBe('it crashed, or ran out of its 50s');
  }));

test('tasks are for operators', () =>
  inCalmWorld(async ({ members: [{ client }] }) => {
    const calls = [
      client.listTasks(),
      client.suspendTask('sweep'),
      client.resumeTask('sweep'),
      client.runTask('sweep'),
    ];
    expect(await Promise.all(calls.map((call) => call.catch(({ status }) => status)))).toEqual([403, 403, 403, 403]);
  }));

labTest('under up, a suspension says what it costs, and outlasts a restart', async ({ lab }) => {
  await lab.up();
  const { stderr } = await lab.run(['tasks', 'suspend', 'sweep', '--reason', 'a drill']);
  expect(stderr).toMatch(/^Until it is resumed, a lost message/);
  await lab.kill(lab.server.child);
  await lab.up();
  expect(await lab.run(['tasks', 'run', 'sweep'])).toMatchObject({ code: 0, stdout: expect.stringMatching(/ran in/) });
  expect((await lab.run(['tasks'])).stdout).toMatch(/^sweep +1s +suspended .*\n\nsweep is suspended .*: a drill$/ms);
  await expect(lab.client.runTask('swep')).rejects.toMatchObject({ status: 404 });
});
