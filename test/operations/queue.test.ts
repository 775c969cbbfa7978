import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { project, slice, topology, zone } from '../support/documents.ts';
import { Lab } from '../support/lab.ts';
import { test } from '../support/lab-test.ts';

async function open(lab) {
  await lab.up();
  await lab.apply(
    topology(zone('padua', 'simulated', 1, 2)),
    project('physics'),
    project('optics', { parent: 'physics' }),
    project('biology'),
  );
  return (await lab.client.createToken({ project: 'physics', user: 'ana' })).token;
}

const namesIn = ({ items }) => items.map((row) => row.slice);

test('members list their own project, and only operators change a queue', async ({ lab }) => {
  const token = await open(lab);
  await lab.apply(slice('hog', { cpu: 2 }));
  await lab.reach('hog', 'Running');
  await lab.clientFor(token).apply([slice('mine', { count: 2, cpu: 0.5 })]);
  await lab.apply(slice('lens', { project: 'optics' }), slice('cell', { project: 'biology' }));

  const { stdout } = await lab.run(['queue'], { env: { FAIRSLICE_TOKEN: token } });
  expect(stdout).toMatch(/is open\.\n1 slice waiting, of 3 in the pool\.\n\n.*\n\d +mine +physics +ana +2 +1 cpu +5m /);
  expect(namesIn(await lab.client.queue({ project: 'physics' })).sort()).toEqual(['lens', 'mine']);
  expect(namesIn(await lab.client.queue({ user: 'ana' }))).toEqual(['mine']);
  expect(await lab.client.queue({ limit: 1 })).toMatchObject({ matching: 3, items: [{ position: 1 }] });

  const member = lab.clientFor(token);
  const runner = lab.clientFor((await lab.client.createToken({ role: 'runner' })).token);
  const statusOf = (call) => call.catch(({ status }) => status);
  const refused = [
    member.queue({ project: 'optics' }),
    member.changeQueue('pause', { project: 'physics' }),
    runner.queue(),
    lab.client.queue({ limit: 1001 }),
    lab.client.changeQueue('pause', { pool: 'nowhere' }),
    lab.client.changeQueue('pause', { reject: true }),
    lab.client.changeQueue('drain', { project: 'nobody' }),
  ];
  expect(await Promise.all(refused.map(statusOf))).toEqual([403, 403, 403, 400, 400, 400, 404]);
});

test('a drain turns new slices away with its reason, and --wait ends when the others are served', async ({ lab }) => {
  await open(lab);
  await lab.apply(slice('hog', { cpu: 2 }), slice('next', { cpu: 2 }));
  const early = await lab.run(['queue', 'drain', '--reason', 'new disks', '--wait', '--timeout', '0s']);
  expect([early.code, early.stdout]).toEqual([1, expect.stringMatching(/is draining .*: new disks\n1 slice waiting/)]);
  const [late] = await lab.client.apply([slice('late')]);
  expect(late.reason).toEqual({ code: 'queue-draining', message: "admin is draining the pool's queue: new disks" });

  const waiting = lab.run(['queue', 'drain', '--wait', '--json']);
  await lab.end((await lab.status('hog')).phase === 'Queued' ? 'next' : 'hog');
  expect(await waiting).toMatchObject({ code: 0, json: { state: 'draining', matching: 0 } });
});

test('a pause and a drain outlast a restart and a restore, and doctor notes them', async ({ lab }) => {
  await open(lab);
  await lab.apply(slice('cell', { project: 'biology' }));
  await lab.client.changeQueue('drain', { project: 'biology' });
  await lab.client.changeQueue('pause', { project: 'physics', reason: 'audit' });
  await lab.apply(slice('held', { project: 'optics' }));
  const before = await lab.client.queue();
  const file = join(lab.folder, 'lab.fsb');
  await lab.run(['backup', file]);
  await lab.kill(lab.server.child);
  await lab.up();
  const fresh = new Lab();
  onTestFinished(() => fresh.close());
  await fresh.up();
  expect((await fresh.run(['restore', file])).code).toBe(0);

  for (const stack of [lab, fresh]) {
    await stack.reach('cell', 'Running', 'biology');
    expect(await stack.client.queue()).toMatchObject({
      gates: before.gates,
      items: [{ slice: 'held', reason: { code: 'queue-paused' } }],
    });
  }
  const { code, stdout } = await fresh.run(['doctor']);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/NOTE +queue +lab +.*physics is paused .*: audit/)]);
  await fresh.run(['queue', 'resume', '-p', 'physics']);
  await fresh.reach('held', 'Running', 'optics');
});
