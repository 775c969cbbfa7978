import { randomInt } from 'node:crypto';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { test } from '../support/lab-test.ts';
import { outsideData } from '../support/outside.ts';
import { until } from '../support/processes.ts';
import { describeWith } from './peer.ts';

const EXAMPLES = fileURLToPath(new URL('../../examples', import.meta.url));
const PROJECT = { project: 'voip' };

async function callsSurvive(lab, file, service, pbx) {
  const cli = async (...args) => expect(await lab.run([...args, '--project', 'voip'])).toMatchObject({ code: 0 });
  const instancesOf = async (group) =>
    (await lab.client.list('Slice', PROJECT))
      .flatMap(({ status }) => status.instances ?? [])
      .filter((each) => each.group === group);
  const allTakeCalls = (count, isNew = () => true) =>
    until(async () => {
      const exchanges = await instancesOf('pbx');
      return (
        exchanges.length === count && exchanges.every((each) => isNew(each) && each.outputs?.calls > 0) && exchanges
      );
    }, 120_000);
  const completed = async () => (await instancesOf('sipp'))[0]?.outputs?.completed ?? 0;
  const sippGoesOn = async () => {
    const before = await completed();
    await until(async () => (await completed()) >= before + 50, 120_000);
  };
  const signal = ({ id, restarts = 0 }, name) =>
    process.kill(
      -readFileSync(join(lab.folder, '.fairslice/runners/bench/instances', id, `run-${restarts}/pid`), 'utf8'),
      name,
    );

  symlinkSync(EXAMPLES, join(lab.folder, 'examples'));
  // The gateway's port is always 5060, so each test has a loopback address of its own.
  const pool = readFileSync(join(EXAMPLES, 'voip/pool.yaml'), 'utf8').replace(
    '127.0.0.1',
    `127.50.60.${randomInt(1, 255)}`,
  );
  await lab.up();
  await cli('apply', '-f', lab.write('pool.yaml', pool), '-f', 'examples/voip/kinds.yaml');
  await cli('apply', '-f', file);
  const [first] = await allTakeCalls(1);
  await sippGoesOn();

  signal(first, 'SIGKILL');
  const [second] = await allTakeCalls(1, ({ restarts }) => restarts === 1);
  expect(second.port).not.toBe(first.port);
  await sippGoesOn();

  await cli('scale', 'Ippbx', pbx, '--replicas', '2');
  await allTakeCalls(2);
  await sippGoesOn();
  expect(await instancesOf('sipp')).toMatchObject([{ phase: 'Running' }]);
  expect((await instancesOf('sipp'))[0].restarts).toBeUndefined();

  await cli('delete', 'networkservice', service);
  await until(async () => (await lab.client.list('NetworkService', PROJECT)).length === 0);
  const slices = await lab.client.list('Slice', PROJECT);
  expect(slices.map(({ status }) => status.phase)).toEqual(['Ended', 'Ended', 'Ended']);
}

describeWith(
  ['sipp'],
  'SIPp completes calls through a gateway, after the PBX is killed, and after it is scaled to two',
  () => {
    test('in the example', ({ lab }) => callsSurvive(lab, 'examples/voip/service.yaml', 'phones', 'phones-pbx'));

    test("in the paper's service, unchanged", ({ lab, skip }) => {
      const file = outsideData('network-services/voip.yaml', { skip });
      return callsSurvive(lab, file, 'voip-network-service', 'voip-network-service-ippbx');
    });
  },
);
