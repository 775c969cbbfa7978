import { expect, test } from 'vitest';
import { NoCapacity, Unavailable } from '../../src/drivers/driver.ts';
import { SimulatedDriver } from '../../src/drivers/simulated.ts';
import { MINUTE, SECOND } from '../../src/model/quantity.ts';
import { VirtualClock } from '../aws/virtual-clock.ts';
import { KeptSite, termsOf, withMethods } from '../drivers/contract-site.ts';

const never = () => new Promise(() => {});
const launch = { image: 'test', parameters: {}, restart: 'never' };

/** In virtual time, with a sound `process` driver beside an `ec2` one that has the methods given. */
function scene(methodsOver, script) {
  const clock = new VirtualClock();
  const [site, sound] = [new KeptSite({ clock }), new SimulatedDriver()];
  site.start({ process: new SimulatedDriver(), ec2: withMethods(sound, methodsOver(sound, clock)) });
  const admit = (driver, more) => site.admit(termsOf(driver, { launch, endsAt: clock.now() + 60 * MINUTE, ...more }));
  return clock.run(script({ site, clock, admit }).finally(() => site.stop()));
}

test('a backend that hangs holds up no other driver, no order, and no stop of the runner', () =>
  scene(
    () => ({ observe: never, survey: never }),
    async ({ site, clock, admit }) => {
      const stuck = await admit('ec2');
      await clock.sleep(SECOND);
      const endsAt = clock.now() + 5 * SECOND;
      const other = await admit('process', { endsAt });
      await clock.sleep(6 * SECOND);
      expect(site.lease(other).end).toEqual({ at: endsAt, exited: false });
      expect(site.lease(stuck).end).toBeUndefined();
    },
  ));

test('starts that hang hold up no end of a lease of the same driver', () =>
  scene(
    (sound) => ({ start: (run) => (run.slice === 'slow' ? never() : sound.start(run)) }),
    async ({ site, clock, admit }) => {
      const first = await admit('ec2');
      await clock.sleep(SECOND);
      for (let i = 0; i < 20; i++) await admit('ec2', { slice: 'slow' });
      await clock.sleep(SECOND);
      await site.recall(first);
      await clock.sleep(SECOND);
      expect(site.lease(first).end).toBeDefined();
    },
  ));

test('a booking does not start in the room of one whose start is under way', () =>
  scene(
    (sound, clock) => ({ start: (run) => clock.sleep(MINUTE).then(() => sound.start(run)) }),
    async ({ site, clock, admit }) => {
      const booked = (ms) => admit('ec2', { startsAt: clock.now() + ms, capacity: { cpu: 1000, memory: 2 ** 30 } });
      const ids = [await booked(10 * SECOND), await booked(SECOND)];
      await clock.sleep(3 * MINUTE);
      expect(ids.map((id) => site.lease(id).run.started)).toEqual([undefined, true]);
    },
  ));

test.each([
  [new Error('no such image'), 'start-failed', 1],
  [new NoCapacity('full'), 'no-capacity', 1],
  [new Unavailable('busy'), 'backend-unavailable', 12],
])('a start that keeps failing with %s ends as %s, at try %i', (error, code, tries) => {
  let calls = 0;
  const start = async () => {
    calls++;
    throw error;
  };
  return scene(
    () => ({ start, lookEveryMs: SECOND }),
    async ({ site, clock, admit }) => {
      const id = await admit('ec2');
      await clock.sleep(4 * MINUTE);
      expect(site.lease(id)).toMatchObject({ reason: { code, message: error.message }, end: { exited: false } });
      expect(calls).toBe(tries);
    },
  );
});

test('a refusal that comes late is cleared away, and reported as never started', () => {
  const calls = [];
  return scene(
    (_, clock) => ({
      start: async () => calls.push(clock.now()),
      stop: async (_run, force) => calls.push(force),
      observe: async () => {
        if (calls.length !== 1) return [{ state: 'absent' }];
        return [clock.now() < calls[0] + MINUTE ? { state: 'starting' } : { state: 'refused', message: 'no host' }];
      },
      lookEveryMs: SECOND,
    }),
    async ({ site, clock, admit }) => {
      await admit('ec2');
      await clock.sleep(2 * MINUTE);
      expect(calls).toEqual([expect.any(Number), true]);
      expect(site.keeper.outbox.next().report.statements).toMatchObject([
        { state: 'ended', startedAt: undefined, reason: { code: 'no-capacity', message: 'no host' } },
      ]);
    },
  );
});

test('a driver is looked at no faster than its pace, and its leases still end on time', () => {
  let looks = 0;
  const observeBy = (sound) => (runs) => {
    looks++;
    return sound.observe(runs);
  };
  return scene(
    (sound) => ({ observe: observeBy(sound), lookEveryMs: 10 * SECOND }),
    async ({ site, clock, admit }) => {
      const endsAt = clock.now() + 107 * SECOND;
      const id = await admit('ec2', { endsAt });
      await clock.sleep(5 * MINUTE);
      expect(site.lease(id).run.killAt).toBe(endsAt + SECOND);
      expect(looks).toBeLessThan(20);
    },
  );
});
