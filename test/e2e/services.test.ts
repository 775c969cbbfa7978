import { expect } from 'vitest';
import { document, project, topology, zone } from '../support/documents.ts';
import { test } from '../support/lab-test.ts';
import { until } from '../support/processes.ts';

const part = (image, parameters) => ({
  template: {
    apiVersion: 'fairslice/v1',
    kind: 'Slice',
    spec: { groups: { main: { image, parameters, resources: { cpu: 1 } } } },
  },
});

const pair = document('NetworkService', 'pair', {
  components: {
    client: part('client', { SERVER: '[% server.status.groups.main.outputs.pid %]' }),
    server: part('server'),
  },
  statusTemplate: { at: '[% server.status.groups.main.endpoint %]' },
});

test('with sweep suspended, a service of real processes starts, says what it waits for, heals and ends', async ({
  lab,
}) => {
  await lab.up();
  await lab.apply(
    topology(zone('padua', 'process', 1, 2)),
    project('physics'),
    lab.image(
      'server',
      'until [ -e go ]; do sleep 0.1; done; echo "{\\"pid\\": $$}" > "$FAIRSLICE_OUTPUTS"; exec sleep 300',
    ),
    lab.image('client', 'echo "$SERVER" >> seen; exec sleep 300', { SERVER: '' }),
  );
  await lab.client.suspendTask('sweep');
  const { token } = await lab.client.createToken({ project: 'physics', user: 'ana' });
  const run = (...args) => lab.run(args, { env: { FAIRSLICE_TOKEN: token } });
  const wait = (phase, timeout = '60s') => run('wait', 'networkservice', 'pair', '--for', phase, '--timeout', timeout);

  expect((await lab.submit([pair], token)).code).toBe(0);
  await until(async () => (await lab.client.get('NetworkService', 'pair')).status.at);
  const waiting = 'waits for server.status.groups.main.outputs.pid';
  expect(await wait('Running', '0s')).toMatchObject({ code: 1, stderr: expect.stringContaining(`client ${waiting}`) });
  expect((await run('get', 'networkservice', 'pair')).stdout).toMatch(
    /client +- +Waiting +waits for[\s\S]+\nat +\S+:\d+/,
  );

  lab.write('go', '');
  expect((await wait('running')).code).toBe(0);
  process.kill(Number(await until(() => lab.lines('seen')[0])), 'SIGKILL');
  await until(() => new Set(lab.lines('seen')).size === 2);
  expect((await run('explain', 'networkservice', 'pair')).stdout).toContain('Slice pair-server');

  await run('delete', 'networkservice', 'pair');
  expect((await wait('Ended')).stdout).toBe('pair is gone\n');
  const slices = await lab.client.list('Slice');
  expect(slices.map(({ status }) => status.phase)).toEqual(['Ended', 'Ended']);
});
