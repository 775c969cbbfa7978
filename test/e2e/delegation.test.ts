import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { splitTicket } from '../../src/client/delegation.ts';
import { project, slice, topology, zone } from '../support/documents.ts';
import { test } from '../support/lab-test.ts';
import { until } from '../support/processes.ts';

test('a ticket passes from ana to bo to cy, who has no token, and what bo oversells is refused in his name', async ({
  lab,
}) => {
  const holder = (words, input) => lab.run(['holder', ...words.split(' ')], { input, env: { FAIRSLICE_TOKEN: '' } });
  const read = (file) => JSON.parse(readFileSync(join(lab.folder, file), 'utf8'));
  await Promise.all([lab.up(), ...['ana', 'bo', 'cy'].map((name) => holder(`keygen ${name}`))]);
  expect(statSync(join(lab.folder, 'ana.key')).mode & 0o777).toBe(0o600);
  const lent = slice('lent', { launch: 'manual', cpu: 8 });
  lent.spec.holder = read('ana.pub');
  const image = lab.image('job', 'echo "$WHO $FAIRSLICE_PROJECT" >> ran; exec sleep 300', { WHO: '' });
  await lab.apply(topology(zone('real', 'process', 1, 8)), project('physics'), image, lent);
  const [root] = (await lab.reach('lent', 'Ticketed')).tickets;
  await expect(lab.client.redeem(root)).rejects.toMatchObject({ code: 'proof-required' });
  const handedOver = lab.client.leases.handOver('lent', 'bo', { project: 'physics' });
  await expect(handedOver).rejects.toMatchObject({ code: 'delegated' });

  const bo = (await holder('split - --key ana.key --to bo.pub --resources cpu=4', root)).stdout;
  const cy = (await holder('split - --key bo.key --to cy.pub --resources cpu=3 --duration 2m', bo)).stdout;
  lab.write('cy.ticket', cy.replace(/.{72}/g, '$&\r\n'));
  expect((await holder('redeem cy.ticket --key cy.key --image job --parameter WHO=cy')).code).toBe(0);
  await until(() => lab.lines('ran').includes('cy physics'));

  const parts = () => lab.clientFor(undefined).parts;
  await expect(parts().redeem(cy, read('bo.key'))).rejects.toMatchObject({ code: 'wrong-key' });
  const oversold = await splitTicket(bo, read('bo.key'), { to: read('cy.pub'), amounts: { cpu: 2000 } });
  await expect(parts().redeem(oversold, read('cy.key'))).rejects.toMatchObject({
    code: 'overdrawn',
    message: expect.stringMatching(/^bo \(key [\w-]{43}\) gave out more than it held: .* 5 cpu, of 4 cpu$/),
  });

  await lab.kill(lab.server.child);
  await lab.up();
  await expect(parts().redeem(cy, read('cy.key'))).rejects.toMatchObject({ code: 'already-redeemed' });
  const rest = await splitTicket(root, read('ana.key'), { to: read('ana.pub'), amounts: { cpu: 4000 } });
  const answers = await Promise.allSettled(Array.from({ length: 50 }, () => parts().redeem(rest, read('ana.key'))));
  expect(answers.map(({ reason }) => reason?.code).sort()).toEqual([...Array(49).fill('already-redeemed'), undefined]);

  const status = await lab.when('lent', ({ parts }) => parts.filter(({ phase }) => phase === 'Running').length === 2);
  expect(status.reason.message).toBe('2 parts redeemed; 1 cpu held for others');
  expect((await holder('status cy.ticket --key cy.key --json')).json).toMatchObject({
    parts: [{ holders: [{ name: 'ana' }, { name: 'bo' }, { name: 'cy' }] }],
    instances: [{ host: 'real.h1', phase: 'Running' }],
  });
  await lab.end('lent');
  expect((await lab.reach('lent', 'Ended')).parts.map(({ phase }) => phase)).toEqual(['Ended', 'Ended']);
  expect(lab.lines('ran')).toEqual(['cy physics']);
}, 240_000);
