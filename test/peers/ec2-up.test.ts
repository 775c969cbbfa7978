import { expect } from 'vitest';
import { document, slice } from '../aws/documents.ts';
import { test } from '../support/lab-test.ts';
import { describeWith } from './peer.ts';
import { MOTO, REGION, startMoto } from './start/moto.ts';

describeWith(MOTO, 'up --ec2, on moto', () => {
  test('launches, finds the instance again after a restart, and terminates it', async ({ lab, onTestFinished }) => {
    const moto = await startMoto();
    onTestFinished(() => moto.close());
    Object.assign(lab.env, {
      AWS_ENDPOINT_URL: `http://127.0.0.1:${moto.port}`,
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_EC2_METADATA_DISABLED: 'true',
    });
    await lab.up('--ec2', REGION);
    const resources = { cpu: 4, memory: '16Gi', gpu: 1 };
    await lab.apply(
      document('Topology', 'lab', {
        ...{ driver: 'ec2', ec2: { instanceTypes: { 'g4dn.xlarge': resources } } },
        hosts: [{ name: `${REGION}c`, resources }],
      }),
      document('Project', 'physics', {}),
      document('Image', 'vm', { ec2: { ami: moto.ami } }),
      slice('job', { duration: '1h' }, { image: 'vm', resources: { gpu: 1 } }),
    );
    const [{ outputs }] = (await lab.reach('job', 'Running')).instances;

    await lab.kill(lab.server.child, 'SIGKILL');
    await lab.up('--ec2', REGION);
    expect((await lab.run(['logs', 'job', '--project', 'physics'])).stdout).toContain('Linux');
    await lab.end('job');
    await lab.reach('job', 'Ended');
    expect(await moto.instances()).toMatchObject([{ InstanceId: outputs.instanceId, State: { Name: 'terminated' } }]);
  });
});
