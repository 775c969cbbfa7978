import { LambdaClient } from '@aws-sdk/client-lambda';
import { AwsSolutionsChecks } from 'cdk-nag';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { create, transportOver } from '../../functions/ec2.ts';
import { verifierFor } from '../../src/core/tickets/jws.ts';
import { randomId } from '../../src/model/clock.ts';
import { MINUTE, SECOND } from '../../src/model/quantity.ts';
import { Account } from '../aws/account.ts';
import { document, slice } from '../aws/documents.ts';
import { answeredBy } from '../aws/wire.ts';
import { startProxy } from '../drivers/contract-proxy.ts';
import { grantsOf, resourcesOf, synthesize } from '../infra/synth.ts';
import { describeWith } from './peer.ts';
import { clientAt, ec2Error, formOf, isCall, MOTO, REGION, startMoto } from './start/moto.ts';

const PHYSICS = { project: 'physics' };

describeWith(MOTO, 'a deployed stack, in virtual time, with its ec2 function on moto', () => {
  let [moto, proxy] = [];
  const calls = [];
  beforeAll(async () => {
    moto = await startMoto();
    proxy = await startProxy({ port: moto.port });
  });
  afterAll(() => Promise.all([proxy?.close(), moto?.close()]));

  const [a, b] = ['a', 'b'].map((letter) => REGION + letter);
  const instanceTypes = { 'm5.xlarge': { cpu: 4, memory: '16Gi' }, 't3.small': { cpu: 2, memory: '2Gi' } };
  const hosts = [a, b].map((name) => ({ name, resources: { cpu: 8, memory: '32Gi', disk: '1Ti' } }));
  const pool = () => [
    document('Topology', 'lab', { zones: [{ name: 'aws', driver: 'ec2', ec2: { instanceTypes }, hosts }] }),
    document('Project', 'physics', { users: { ana: 1 } }),
    document('Image', 'vm', { ec2: { ami: moto.ami } }),
  ];
  const vm = (name, spec, group) => slice(name, { duration: '6m', ...spec }, { image: 'vm', ...group });

  /** A new container of the function. Time stands still while it waits for moto. */
  function containerIn(account, stack) {
    const { clock } = account;
    const handle = async ({ headers: { 'content-length': _, ...headers }, body }) => {
      const answer = await fetch(`http://127.0.0.1:${proxy.port}`, { method: 'POST', headers, body });
      return { response: { statusCode: answer.status, headers: {}, body: Buffer.from(await answer.arrayBuffer()) } };
    };
    const lambda = new LambdaClient(answeredBy(async ({ body }) => ({ body: await account.invoke('api', body) })));
    const services = {
      ...account.servicesFor('ec2'),
      transportFor: transportOver(lambda, 'api'),
      verifierFor: (keys) => (jws) => clock.hold(verifierFor(keys)(jws)),
      ec2: { stack, client: clientAt(proxy.port, { requestHandler: { handle: (r) => clock.hold(handle(r)) } }) },
    };
    const handler = create(services, ['lab']);
    return () => handler({}, { functionName: 'ec2' });
  }

  async function scene(script) {
    const [account, stack] = [await Account.open(), randomId()];
    const { clock } = account;
    const ours = { 'fairslice:stack': stack };
    const it = { account, clock, shiftsMs: [], newContainer: () => containerIn(account, stack) };
    Object.assign(it, { running: () => clock.hold(moto.running(ours)), ever: () => clock.hold(moto.instances(ours)) });
    it.invoke = it.newContainer();
    const tick = async (began) => {
      await it.invoke().catch(() => {});
      it.shiftsMs.push(clock.now() - began);
    };
    void (async () => {
      for (; ; await clock.sleep(MINUTE)) void tick(clock.now());
    })();
    onTestFinished(() => proxy.heal());
    await clock.run(
      account.operator().then(async (operator) => {
        // The function runs before its pool is there.
        await clock.sleep(MINUTE);
        await operator.apply(pool());
        const reach = async (name, phase) => {
          const { status } = (await operator.wait(name, phase, 15 * MINUTE, PHYSICS)).slice;
          expect(status).toMatchObject({ phase });
          return status;
        };
        await script(Object.assign(it, { operator, reach }));
      }),
    );
    calls.push(...account.record.calls.filter(({ by }) => by === 'ec2'));
    expect(account.record.lines.filter(({ level }) => level === 'error')).toEqual([]);
  }

  test('a slice gets the smallest types that hold it, is renewed, and is terminated at its end', () =>
    scene(async ({ operator, clock, reach, running }) => {
      const groups = {
        small: { image: 'vm', count: 2, resources: { cpu: 1, disk: '20Gi' }, placement: { spread: 'host' } },
        large: { image: 'vm', resources: { cpu: 1, memory: '3Gi' } },
      };
      await operator.apply([vm('job', { groups, duration: '3m' })]);
      const { instances } = await reach('job', 'Running');
      const real = await running();
      expect(instances.map(({ outputs }) => outputs.instanceType).sort()).toEqual([
        'm5.xlarge',
        't3.small',
        't3.small',
      ]);
      expect(instances.map(({ address, host }) => [address, host]).sort()).toEqual(
        real.map(({ PublicIpAddress, Placement }) => [PublicIpAddress, `aws.${Placement.AvailabilityZone}`]).sort(),
      );

      const endsAt = Date.parse((await operator.renew('job', '4m', PHYSICS)).endsAt);
      await clock.sleep(endsAt - clock.now() - 5 * SECOND);
      const guards = (await running()).map(({ tags }) => Number(tags['fairslice:ends']) * SECOND - endsAt);
      expect(guards.map((ms) => Math.round(ms / MINUTE))).toEqual([2, 2, 2]);
      await clock.sleep(20 * SECOND);
      expect(await running()).toEqual([]);
      expect((await reach('job', 'Ended')).reason.code).toBe('lease-ended');
    }));

  test('a zone without capacity leads to the other, and to one launch', () =>
    scene(async ({ operator, reach, ever }) => {
      let full = '';
      const isInFull = (request) => {
        const zone = formOf(request)['Placement.AvailabilityZone'];
        full ||= zone;
        return isCall('RunInstances')(request) && zone === full;
      };
      const refused = proxy.strike(isInFull, async () => ec2Error(500, 'InsufficientInstanceCapacity'));
      await operator.apply([vm('job')]);
      const { instances } = await reach('job', 'Running');
      expect([refused.count, instances.map(({ host }) => host)]).toEqual([1, [`aws.${full === a ? b : a}`]]);
      expect(await ever()).toHaveLength(1);
    }));

  test('with no capacity anywhere, the slice fails and says why', () =>
    scene(async ({ operator, reach }) => {
      proxy.strike(isCall('RunInstances'), async () => ec2Error(500, 'InsufficientInstanceCapacity'));
      await operator.apply([vm('job', { maxAttempts: 2 })]);
      expect((await reach('job', 'Failed')).reason.message).toContain('InsufficientInstanceCapacity');
    }));

  test('invocations that overlap, in new containers, launch each instance once and lose none', () =>
    scene(async (it) => {
      const { operator, clock, reach } = it;
      it.invoke = () => Promise.all([0, 0, 700].map((ms) => clock.sleep(ms).then(it.newContainer())));
      // Large enough for the journal to go in chunks.
      const parameters = () => ({ A: Array.from({ length: 200 }, randomId).join('') });
      const group = () => ({ image: 'wordy', resources: { cpu: 0.1 }, parameters: parameters() });
      const groups = Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`g${i}`, group()]));
      await operator.apply([
        document('Image', 'wordy', { parameters: { A: '' }, ec2: { ami: moto.ami } }),
        vm('job', {}, { count: 3 }),
        vm('later', { groups, startAt: new Date(clock.now() + 600 * MINUTE).toISOString() }),
      ]);
      await reach('job', 'Running');
      await clock.sleep(3 * MINUTE);
      expect([(await it.running()).length, (await it.ever()).length]).toEqual([3, 3]);
      await operator.delete('Slice', 'job', PHYSICS);
      await reach('job', 'Ended');
      expect(await it.running()).toEqual([]);
      expect(await operator.listRunners()).toMatchObject([{ drivers: ['ec2'], state: 'serving' }]);
    }));

  test('while nothing happens, a shift is short and adds nothing to the ledger, and it still sees a loss', () =>
    scene(async ({ operator, clock, account, reach, running, shiftsMs }) => {
      await operator.apply([vm('job', { duration: '1h' }, { restart: 'always' })]);
      await reach('job', 'Running');
      await clock.sleep(2 * MINUTE);
      const entries = async () => (await operator.audit({ timeoutMs: 2 * MINUTE })).ledger.entries;
      const before = await entries();
      await clock.sleep(MINUTE);
      const [shifts, invocations] = [shiftsMs.length, account.record.invocations.length];
      await clock.sleep(4 * MINUTE);
      expect(Math.max(...shiftsMs.slice(shifts))).toBeLessThan(SECOND);
      expect(account.record.invocations.slice(invocations).filter(({ name }) => name === 'api')).toHaveLength(8);
      expect(await entries()).toBe(before);

      const [{ InstanceId }] = await running();
      await clock.hold(moto.ec2.terminateInstances({ InstanceIds: [InstanceId] }));
      await clock.sleep(2 * MINUTE);
      expect((await running()).map(({ tags }) => tags['fairslice:run'])).toEqual(['1']);
      expect(await operator.logs('job', {}, PHYSICS)).toBeDefined();
    }));

  test('its policy allows what these scenes used and no more, and only on what has the tag', () => {
    const { template, stack, remove } = synthesize({ ec2: 'lab' });
    onTestFinished(remove);
    const { Role } = resourcesOf(template, 'Lambda::Function').find(({ id }) => id.startsWith('Ec2'));
    const policy = resourcesOf(template, 'IAM::Policy').find(({ id }) => id.startsWith('Ec2'));
    const isOfEc2 = ({ Action }) => String(Action).startsWith('ec2:');
    const statements = policy.PolicyDocument.Statement.filter(isOfEc2);
    const actionsOf = (some) => new Set(some.flatMap(({ Action }) => Action));
    expect(actionsOf(statements)).toEqual(new Set(proxy.requests.map((request) => `ec2:${formOf(request).Action}`)));

    const onInstances = statements.filter(
      ({ Resource }) => Resource === '*' || /:instance\//.test(JSON.stringify(Resource)),
    );
    const isBound = ({ Condition: { StringEquals: must = {} } = {} }) =>
      (must['aws:ResourceTag/fairslice:stack'] ?? must['aws:RequestTag/fairslice:stack']) === 'Fairslice' ||
      must['ec2:CreateAction'] === 'RunInstances';
    expect(actionsOf(onInstances.filter((statement) => !isBound(statement)))).toEqual(
      new Set(['ec2:DescribeInstances', 'ec2:DescribeImages']),
    );

    const others = grantsOf(template, Role).filter((grant) => !/^(ec2|logs):/.test(grant));
    const used = calls.map(({ action, resource }) => `${action} ${resource}`);
    expect(new Set(others)).toEqual(new Set([...used, 'lambda:InvokeFunction function/api']));
    const keys = calls.filter(({ resource }) => resource === 'table/runners').map(({ body }) => body.Key.pk.S);
    expect(new Set(keys)).toEqual(new Set(['journal#lab']));
    // With any other integration, a caller over HTTP could shape the event, and so claim to be this function.
    const integrations = resourcesOf(template, 'ApiGateway::Method').map(({ Integration }) => Integration.Type);
    expect(new Set(integrations)).toEqual(new Set(['AWS_PROXY']));
    expect(new AwsSolutionsChecks().validateScope(stack).violations).toEqual([]);
  });
});
