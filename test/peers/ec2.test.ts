import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { NoCapacity, Unavailable } from '../../src/drivers/driver.ts';
import { Ec2Driver } from '../../src/drivers/ec2/driver.ts';
import { randomId } from '../../src/model/clock.ts';
import { MINUTE } from '../../src/model/quantity.ts';
import { driverContract } from '../drivers/contract.ts';
import { ANSWER_LOST, ANY, startProxy } from '../drivers/contract-proxy.ts';
import { termsOf } from '../drivers/contract-site.ts';
import { describeWith } from './peer.ts';
import { clientAt, ec2Error, formOf, isCall, MOTO, REGION, startMoto } from './start/moto.ts';

describeWith(MOTO, 'on moto', () => {
  let [moto, proxy, runner] = [];
  // Each search for credentials finds new ones, as where a role's are renewed.
  const credentials = async () => ({ accessKeyId: randomId(), secretAccessKey: 'test' });
  const open = (more) =>
    new Ec2Driver({ stack: 'Test', runner: () => runner, client: clientAt(proxy.port, { credentials }), ...more });
  const of = (instance) => ({ 'fairslice:instance': instance });
  const seat = { instanceType: 't3.small', availabilityZone: `${REGION}b`, maxInstances: 100 };

  const harness = {
    terms: { ec2: seat },
    // The least pace that the contract allows keeps these tests short.
    open: () => Object.assign(open(), { lookEveryMs: 500 }),
    count: async (instance) => (await moto.running(of(instance))).length,
    kill: async (instance) =>
      moto.ec2.terminateInstances({ InstanceIds: [(await moto.running(of(instance)))[0].InstanceId] }),
    isStart: isCall('RunInstances'),
    rateLimited: ec2Error(503, 'RequestLimitExceeded'),
    credentials: {
      of: ({ headers }) => /Credential=(\w+)/.exec(headers.authorization)[1],
      expired: ec2Error(400, 'RequestExpired'),
    },
    pages: {
      size: 5,
      shorten: (request) => ({ ...request, body: String(request.body).replace('MaxResults=1000', 'MaxResults=5') }),
      isLater: (request) => 'NextToken' in formOf(request),
    },
  };

  beforeAll(async () => {
    moto = await startMoto();
    proxy = await startProxy({ port: moto.port });
    runner = randomId();
    Object.assign(harness, {
      proxy,
      launch: { image: 'vm', parameters: {}, restart: 'never', ec2: { ami: moto.ami } },
    });
  });
  afterEach(() => {
    proxy.heal();
    runner = randomId();
  });
  afterAll(() => Promise.all([proxy?.close(), moto?.close()]));

  driverContract('ec2', harness);

  describe('the ec2 driver', () => {
    const newRun = (more) => ({
      ...termsOf('ec2', { launch: harness.launch, ec2: seat }),
      ...{ instance: `${randomId()}.0`, number: 0, started: false, askedAt: Date.now() },
      ...more,
    });
    const look = async (driver, run) => (await driver.observe([run]))[0];
    const lag = () =>
      proxy.strike(isCall('DescribeInstances'), (request, forward) =>
        forward({ ...request, body: String(request.body).replace(runner, 'nobody') }),
      );
    const launches = () => proxy.strike(harness.isStart, (request, forward) => forward(request));

    test('launches as the ticket says, and publishes where', async () => {
      const { Subnets } = await moto.ec2.describeSubnets({});
      const { SubnetId, VpcId, AvailabilityZone } = Subnets.at(-1);
      const { GroupId } = await moto.ec2.createSecurityGroup({ GroupName: 'lab', Description: 'lab', VpcId });
      const run = newRun({
        ec2: { instanceType: 'm5.large', subnet: SubnetId, securityGroups: [GroupId], maxInstances: 1 },
        amounts: { disk: 50e9 },
        launch: { ...harness.launch, sshKeys: ['ssh-ed25519 AAAA'], ports: { sip: { protocol: 'udp', port: 5060 } } },
      });
      await open().start(run);

      const [real] = await moto.running(of(run.instance));
      expect(real).toMatchObject({ InstanceType: 'm5.large', SubnetId, Placement: { AvailabilityZone } });
      expect(real.SecurityGroups).toMatchObject([{ GroupId }]);
      const { Volumes } = await moto.ec2.describeVolumes({ VolumeIds: [real.BlockDeviceMappings[0].Ebs.VolumeId] });
      expect(Volumes[0].Size).toBe(47);
      expect(formOf(proxy.requests.findLast(harness.isStart))).toMatchObject({
        InstanceInitiatedShutdownBehavior: 'terminate',
        'MetadataOptions.InstanceMetadataTags': 'enabled',
      });
      const address = real.PublicIpAddress;
      expect(await look(open(), run)).toMatchObject({
        address,
        ports: { ssh: { address, port: 22 }, sip: { protocol: 'udp', address, port: 5060 } },
        outputs: { instanceId: real.InstanceId, privateAddress: real.PrivateIpAddress },
      });
      expect(await open().logs(run.instance, 100)).toHaveLength(100);
    });

    test("touches no instance of another runner or stack, nor one without tags, even under its own run's name", async () => {
      const run = newRun();
      const strangers = [open({ runner: () => 'another' }), open({ stack: 'Another' })];
      for (const stranger of strangers) await stranger.start(run);
      await moto.ec2.runInstances({ ImageId: moto.ami, MinCount: 1, MaxCount: 1 });
      const before = (await moto.running()).length;
      await open().stop(run, true);
      expect(await open().survey()).toEqual([]);
      expect(await moto.running()).toHaveLength(before);
    });

    test.each([
      [500, 'InsufficientInstanceCapacity'],
      [400, 'VcpuLimitExceeded'],
      [400, 'Unsupported'],
    ])('takes %i %s for a refusal, asks once, and leaves nothing in doubt', async (status, code) => {
      const [driver, run] = [open(), newRun()];
      const asked = proxy.strike(harness.isStart, async () => ec2Error(status, code));
      await expect(driver.start(run)).rejects.toThrow(NoCapacity);
      expect([asked.count, await look(driver, run)]).toEqual([1, { state: 'absent' }]);
    });

    test('takes a launch that EC2 gives up on for a refusal, and a shutdown from inside for success', async () => {
      const [driver, run] = [open(), newRun()];
      await driver.start(run);
      await harness.kill(run.instance);
      const seenAs = (code) => {
        proxy.heal();
        proxy.meddle(async (request, forward) => {
          const answer = await forward(request);
          return { ...answer, body: String(answer.body).replaceAll('Client.UserInitiatedShutdown', code) };
        });
        return look(driver, run);
      };
      expect(await seenAs('Server.InsufficientInstanceCapacity')).toMatchObject({ state: 'refused' });
      expect(await seenAs('Client.InstanceInitiatedShutdown')).toEqual({ state: 'exited', exitCode: 0 });
    });

    test('launches once while the list lags, and does not take what it lacks for gone', async () => {
      const [driver, run, launched] = [open(), newRun(), launches()];
      lag();
      await driver.start(run);
      await driver.start(run);
      await driver.stop(run, true);
      expect(launched.count).toBe(1);
      for (const each of [driver, open()]) expect(await look(each, run)).toEqual({ state: 'starting' });
      const after = (ms) => look(open({ now: () => Date.now() + ms }), { ...run, started: true });
      expect([await after(4 * MINUTE), await after(6 * MINUTE)]).toEqual([{ state: 'starting' }, { state: 'absent' }]);
    });

    test('repeats a launch that stays in doubt under the same token, and ends a double', async () => {
      const run = newRun();
      lag();
      proxy.strike(harness.isStart, ANSWER_LOST, 1);
      const first = open();
      await expect(first.start(run)).rejects.toThrow(Unavailable);
      expect(await look(first, run)).toEqual({ state: 'starting' });

      const heir = open({ now: () => Date.now() + 2 * MINUTE });
      expect(await look(heir, run)).toEqual({ state: 'absent' });
      await heir.start(run);
      const [one, two] = proxy.requests.filter(harness.isStart).slice(-2).map(formOf);
      expect(two).toEqual(one);
      expect(one.ClientToken).toHaveLength(64);

      // moto ignores the token.
      proxy.heal();
      expect(await harness.count(run.instance)).toBe(2);
      const seen = await look(heir, run);
      expect(await moto.running(of(run.instance))).toMatchObject([{ InstanceId: seen.outputs.instanceId }]);
    });

    test('keeps to maxInstances, also for starts at once that are not listed yet', async () => {
      const driver = open();
      lag();
      const starts = [0, 1, 2, 3].map(() => driver.start(newRun({ ec2: { ...seat, maxInstances: 2 } })));
      const refusals = (await Promise.allSettled(starts)).flatMap(({ reason }) => reason ?? []);
      expect(refusals).toEqual([expect.any(NoCapacity), expect.any(NoCapacity)]);
    });

    test('terminates an instance that someone has stopped', async () => {
      const [driver, run] = [open(), newRun()];
      await driver.start(run);
      await moto.ec2.stopInstances({ InstanceIds: [(await moto.running(of(run.instance)))[0].InstanceId] });
      expect(await look(driver, run)).toEqual({ state: 'exited' });
      expect(await moto.instances(of(run.instance))).toMatchObject([{ State: { Name: 'terminated' } }]);
    });

    test('goes on seeing the others when one may not be terminated', async () => {
      const [driver, run, other] = [open(), newRun(), newRun()];
      for (const each of [run, other]) await driver.start(each);
      const [{ InstanceId }] = await moto.running(of(run.instance));
      await moto.ec2.modifyInstanceAttribute({ InstanceId, DisableApiTermination: { Value: true } });
      await moto.ec2.stopInstances({ InstanceIds: [InstanceId] });
      expect(await driver.observe([run, other])).toMatchObject([
        { state: 'running', ready: false },
        { state: 'running' },
      ]);
    });

    test('does not take a page of some other server for an empty list', async () => {
      proxy.strike(ANY, async () => ({ status: 200, body: '<html><body>Sign in</body></html>' }));
      await expect(open().observe([newRun()])).rejects.toThrow(Unavailable);
    });
  });
});
