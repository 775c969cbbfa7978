import { document } from '../faults/people.ts';
import { eventually, inCalmWorld } from '../support/calm.ts';

export const FOUR_CPUS = { resources: { cpu: 4 }, speed: 1 };

/** The simulator's calm world with room to spare, no limit on lifetimes, and ana's ways to look at her services. */
export function withServices(script) {
  return inCalmWorld(async (scene) => {
    const { world, operator, members, checker } = scene;
    const zones = ['east', 'west'].map((name) => ({
      name,
      hosts: ['h1', 'h2'].map((host) => ({ name: host, ...FOUR_CPUS })),
    }));
    await operator.client.apply([
      document('Topology', 'lab', { levels: ['site'], driver: 'process', zones }),
      document('Project', 'open', {}),
    ]);
    const { client } = members[0];
    const lifecycle = async (name, kind = 'NetworkService') => (await client.get(kind, name)).status.lifecycle;
    const when = async (name, test, kind) => {
      const holds = async () => {
        const { metadata, status } = await client.get(kind ?? 'NetworkService', name);
        return status.lifecycle?.generation >= metadata.generation && test(status.lifecycle);
      };
      await eventually(world, holds).catch(async (error) => {
        throw new Error(`${error.message}: ${JSON.stringify(await lifecycle(name, kind))}`);
      });
      return lifecycle(name, kind);
    };
    const runOf = (slice) => [...checker.running].find((run) => run.slice === slice);
    await script({
      ...scene,
      client,
      lifecycle,
      when,
      reach: (name, phase, kind) => when(name, (each) => each.phase === phase, kind),
      runOf,
      tagOf: (slice) => runOf(slice)?.launch.parameters.TAG,
      /** Kills the process of a slice, behind its runner's back. */
      crash(slice) {
        const run = runOf(slice);
        scene.sites.find(({ machine }) => [...machine.runs.values()].includes(run)).machine.stop(run, true);
      },
      until: (test, withinMs) => eventually(world, test, withinMs),
      allGone: () => eventually(world, () => !checker.services.left() && checker.running.size === 0),
      /** What `services` has written, in order. */
      writes: () => world.history.filter(({ who }) => who.startsWith('services#')).map(({ what }) => what),
    });
  });
}
