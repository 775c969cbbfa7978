import { expect, test } from 'vitest';
import { simulate } from '../../../src/core/simulation/simulate.ts';
import { GPUS_PER_HOST } from '../../faults/gpus.ts';
import { document, sliceSpec } from '../../faults/people.ts';
import { eventually, inCalmWorld } from '../../support/calm.ts';

const zone = (name, cpu) => ({ name, hosts: [{ name: 'h1', resources: { cpu, gpu: GPUS_PER_HOST } }] });

/** The quotas leave two cpus. */
const SETUP = [
  document('Topology', 'lab', { levels: ['site'], driver: 'process', zones: [zone('east', 4), zone('west', 1)] }),
  document('Policy', 'lab', { weights: { cpu: 1 } }),
  document('Project', 'open', { users: { ana: 5, bo: 2 } }),
  document('Project', 'held', { mode: 'static', quota: { cpu: 2 } }),
  document('Project', 'eager', { mode: 'fcfs', quota: { cpu: 1 } }),
];

/** No two decisions fall within the few seconds that live runners take. */
const JOBS = [
  ['bo', 2, 300],
  ['bo', 2, 200],
  ['bo', 1, 130],
  ['ana', 1, 400],
  ['ana', 2, 250],
  ['ana', 1, 170],
  ['ana', 2, 330],
  ['bo', 1, 90],
  ['ana', 2, 210],
  ['ana', 1, 60],
].map(([user, cpu, seconds], i) => ({
  ...{ id: `j${i}`, project: 'open', user, count: 1, resources: { cpu } },
  ...{ submitAt: i * 10_000, durationMs: seconds * 1000, runtimeMs: seconds * 1000 },
}));

test('the whole control plane, with real runners, grants a workload in the order that a simulation does', () =>
  inCalmWorld(async ({ world, checker, operator }) => {
    // No process exits early, or is slow to stop.
    world.chance = () => false;
    await operator.client.apply(SETUP);
    const began = world.now;
    for (const { id, project, user, submitAt, durationMs, resources } of JOBS) {
      await world.sleep(began + submitAt - world.now);
      const spec = sliceSpec(id, { cpu: resources.cpu, seconds: durationMs / 1000 });
      await operator.client.apply([document('Slice', id, spec, { project, owner: user })]);
    }
    const slices = () => [...checker.slices.values()];
    await eventually(world, () => slices().every(({ lease }) => lease), 3_600_000);

    // Slices that one cycle grants have one time.
    const inOrder = (grants) => grants.sort((a, b) => a.at - b.at || a.id.localeCompare(b.id)).map(({ id }) => id);
    const simulated = inOrder(simulate(JOBS, SETUP).runs.map(({ job, startAt }) => ({ id: job.id, at: startAt })));
    expect(inOrder(slices().map(({ name, lease }) => ({ id: name, at: lease.grantedAt })))).toEqual(simulated);
    expect(simulated).not.toEqual(JOBS.map(({ id }) => id));
  }));
