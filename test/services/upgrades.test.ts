import { describe, expect, test } from 'vitest';
import { service, serviceComponent, sliceComponent } from '../faults/services.ts';
import { BROKEN } from '../faults/upgrades.ts';
import { withServices } from './scene.ts';

const upgrade = { readyWithin: '30s', steadyFor: '3s' };

/** `front` depends on `back`, and is given the number of its instances. */
const pair = (back, front, more) => ({
  upgrade,
  replicas: 2,
  components: {
    front: sliceComponent(`${front}:[% back.status.groups.cpu1.count %]`, { count: 2 }),
    back: sliceComponent(back, { count: '[% replicas %]' }),
  },
  ...more,
});

/** Follows what really runs, and keeps each state that it sees. */
function watching({ checker, until }) {
  const seen = [];
  const look = () =>
    [...checker.running]
      .map((run) => run.launch.parameters.TAG)
      .sort()
      .join(' ');
  const reach = (state) =>
    until(() => {
      if (seen.at(-1) !== look()) seen.push(look());
      return look() === state;
    }, 300_000);
  return { seen, reach, look };
}

describe('an upgrade', () => {
  test('goes instance by instance and in dependency order, on the wake-ups of its state machine', () =>
    withServices(async (scene) => {
      const { client, cloud, world, reach, when } = scene;
      await client.apply([service('s', pair('a1', 'b1'))]);
      await reach('s', 'Running');
      cloud.scheduled = false;
      await world.sleep(60_000);
      const running = watching(scene);
      await client.apply([service('s', pair('a2', 'b2'))]);
      expect((await when('s', () => true)).upgrade).toEqual({ phase: 'Rolling', waiting: ['front'] });
      const began = world.now;
      await running.reach('a2 a2 b2:2 b2:2');
      expect(running.seen.filter((state) => state.split(' ').length === 4)).toEqual(
        expect.arrayContaining(['a1 a2 b1:2 b1:2', 'a2 a2 b1:2 b1:2', 'a2 a2 b1:2 b2:2']),
      );
      expect(running.seen.filter((state) => /a1.*b2/.test(state) || !/^a.* b/.test(state))).toEqual([]);
      expect((await reach('s', 'Running')).upgrade).toBeUndefined();
      expect(world.now - began).toBeLessThan(120_000);
    }));

  test('that fails in its last component takes the first back too, and values and scaling still flow', () =>
    withServices(async (scene) => {
      const { client, reach, when } = scene;
      await client.apply([service('s', pair('a1', 'b1'))]);
      await reach('s', 'Running');
      const running = watching(scene);
      await client.apply([service('s', pair('a2', BROKEN))]);
      await running.reach('a2 a2 b1:2 b1:2');
      await running.reach('a1 a1 b1:2 b1:2');
      expect(running.seen.filter((state) => !/^a.* b1/.test(state))).toEqual([]);
      expect(await when('s', (each) => each.upgrade.phase === 'RolledBack')).toMatchObject({
        phase: 'Degraded',
        reason: { code: 'rolled-back', message: expect.stringMatching(/front failed: .*cpu1\[0\]/) },
      });
      await client.apply([service('s', pair('a2', BROKEN, { replicas: 1 }))]);
      await running.reach('a1 b1:1 b1:1');
      await client.apply([service('s', pair('a3', 'b3'))]);
      await running.reach('a3 a3 b3:2 b3:2');
      await reach('s', 'Running');
    }));

  test('that fails inside a nested service is rolled back from the top', () =>
    withServices(async (scene) => {
      const { client, reach, when } = scene;
      const outer = (beside, tag) => ({
        upgrade,
        components: {
          beside: sliceComponent(beside),
          inner: serviceComponent({ components: { x: sliceComponent(tag) } }),
        },
      });
      await client.apply([service('s', outer('a1', 'b1'))]);
      await reach('s', 'Running');
      await client.apply([service('s', outer('a2', BROKEN))]);
      await when('s', (each) => each.upgrade?.phase === 'RolledBack');
      expect(watching(scene).look()).toBe('a1 b1');
    }));

  test('removes a component only when the rest has gone over', () =>
    withServices(async (scene) => {
      const { client, reach } = scene;
      await client.apply([service('s', pair('a1', 'b1'))]);
      await reach('s', 'Running');
      const running = watching(scene);
      await client.apply([service('s', { upgrade, components: { back: sliceComponent('a2', { count: 2 }) } })]);
      await running.reach('a2 a2');
      expect(running.seen.filter((state) => state.includes('a1') && !state.includes('b1:2 b1:2'))).toEqual([]);
    }));
});

test('a service scales on what its instances report, within its bounds, and shrinks only after a while', () =>
  withServices(async ({ client, checker, world, reach, until, lifecycle }) => {
    const autoscale = {
      min: 1,
      max: '[% most %]',
      target: 10,
      downAfter: '2m',
      metric: '[% web.status.instances.outputs.calls %]',
    };
    const components = { web: sliceComponent('w', { count: '[% replicas %]' }) };
    await client.apply([service('s', { properties: { most: 4 }, autoscale, components })]);
    await reach('s', 'Running');
    const [first] = checker.running;
    const sizeAt = async (calls, seconds) => {
      first.outputs = { calls };
      await world.sleep(seconds * 1000);
      return checker.running.size;
    };
    expect(await sizeAt(25, 60)).toBe(3);
    expect((await lifecycle('s')).scale).toEqual({ replicas: 3, load: 25 });
    expect(await sizeAt(900, 60)).toBe(4);
    expect([await sizeAt(0, 60), await sizeAt(40, 30), await sizeAt(0, 90)]).toEqual([4, 4, 4]);
    await until(() => checker.running.size === 1, 240_000);
    await sizeAt('many', 60);
    expect((await lifecycle('s')).warnings).toEqual([expect.stringContaining('must be a number')]);
  }));
