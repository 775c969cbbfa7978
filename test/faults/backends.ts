import { NoCapacity, Unavailable } from '../../src/drivers/driver.ts';

/** A driver that now and then behaves like a remote one: it answers late, loses an answer, or has no room. */
export function behindBackend(driver, { world, weather }, process) {
  const late = async (answer) => {
    if (world.strikes('backend slow', weather.throttle)) await process.clock.sleep(world.between(1, 5000));
    return answer;
  };
  return {
    ...driver,
    async start(run) {
      const [{ state }] = await driver.observe([run]);
      if (state === 'absent' && world.strikes('backend full', weather.refuse / 2)) throw new NoCapacity('no room');
      if (world.strikes('backend busy', weather.refuse)) throw new Unavailable('rate limit');
      await late(await driver.start(run));
      if (world.strikes('start unanswered', weather.refuse)) throw new Unavailable('no answer');
    },
    observe: async (runs) => late(await driver.observe(runs)),
    stop: async (run, force) => late(await driver.stop(run, force)),
  };
}
