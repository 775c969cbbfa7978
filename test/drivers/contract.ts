import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, test } from 'vitest';
import { Unavailable } from '../../src/drivers/driver.ts';
import { randomId } from '../../src/model/clock.ts';
import { instanceId } from '../../src/model/tickets.ts';
import { until } from '../support/processes.ts';
import { ANSWER_LOST, ANY, DROPPED } from './contract-proxy.ts';
import { KeptSite, termsOf, withMethods } from './contract-site.ts';

/**
 * What every driver must do. docs/drivers.md describes the harness, whose members are read only once tests run.
 * A clause is skipped where the harness has `lacks: {part: reason}`, and fails where a part is merely missing.
 */
export function driverContract(name, harness) {
  const clause = (title, needs, body) =>
    test(title, ({ skip }) => {
      const lacking = needs.find((part) => harness.lacks?.[part]);
      return lacking ? skip(harness.lacks[lacking]) : body();
    });
  const terms = () => termsOf(name, { launch: harness.launch, ...harness.terms });
  const newRun = () => ({
    ...terms(),
    ...{ instance: instanceId(randomId(), 0), number: 0, started: false, address: '127.0.0.1' },
  });
  const look = async (driver, run) => (await driver.observe([run]))[0].state;
  const reaches = (driver, run, ...states) => until(async () => states.includes(await look(driver, run)));
  const isGone = (instance) => until(async () => (await harness.count(instance)) === 0);

  async function started(driver) {
    const run = { ...newRun(), askedAt: Date.now() };
    await driver.start(run);
    await reaches(driver, run, 'running');
    return { ...run, started: true };
  }

  const openSite = async () => new KeptSite().start({ [name]: await harness.open() });

  async function runsAt(site, admitted) {
    const id = admitted ?? (await site.admit(terms()));
    await until(() => site.lease(id).startedAt ?? site.lease(id).end);
    expect(site.lease(id)).not.toHaveProperty('end');
    return id;
  }

  async function ends(site, id) {
    await site.recall(id);
    await until(() => site.lease(id).end);
  }

  describe(`the ${name} driver keeps the contract`, () => {
    afterEach(async () => {
      harness.proxy?.heal();
      for (const survivor of (await (await harness.open()).survey?.()) ?? []) await survivor.kill();
    });

    clause('a run is absent, then running, and after a stop, over', [], async () => {
      const driver = await harness.open();
      expect(await look(driver, newRun())).toBe('absent');
      const [run, other] = [await started(driver), await started(driver)];
      await driver.extend({ ...run, endsAt: run.endsAt + 60_000 });
      await driver.stop(run, true);
      await reaches(driver, run, 'exited', 'absent');
      expect(await look(await harness.open(), other)).toBe('running');
    });

    clause('starting twice gives one instance, also after a restart', ['instances'], async () => {
      const driver = await harness.open();
      const run = { ...newRun(), askedAt: Date.now() };
      await Promise.all([driver.start(run), driver.start(run)]);
      await reaches(driver, run, 'running');
      await (await harness.open()).start({ ...run, endsAt: run.endsAt + 60_000 });
      expect(await harness.count(run.instance)).toBe(1);
    });

    clause('a run that is over does not start again, and the next run does', [], async () => {
      const driver = await harness.open();
      const run = await started(driver);
      await driver.stop(run, true);
      await reaches(driver, run, 'exited', 'absent');
      await driver.start(run).catch(() => {});
      const next = { ...run, number: 1, started: false };
      expect(await look(driver, run)).not.toBe('running');
      await driver.start(next);
      await reaches(driver, next, 'running');
    });

    clause('stopping twice is fine, and so is stopping what never started', [], async () => {
      const driver = await harness.open();
      const [run, never] = [await started(driver), newRun()];
      for (const force of [false, false, true, true]) await driver.stop(run, force);
      await reaches(driver, run, 'exited', 'absent');
      for (const each of [run, never]) for (const force of [false, true]) await driver.stop(each, force);
      expect(await look(driver, never)).toBe('absent');
    });

    for (const recalled of [false, true]) {
      const what = recalled ? 'is ended, if its lease has ended' : 'is taken up again';
      clause(`what a crash between starting and recording leaves ${what}`, ['instances'], async () => {
        const [site, driver] = [new KeptSite(), await harness.open()];
        const start = (run) => driver.start(run).finally(site.crash);
        const id = await site.start({ [name]: withMethods(driver, { start }) }).admit(terms());
        await site.watching;
        await until(async () => (await harness.count(id)) === 1);
        expect(site.lease(id).startedAt).toBeUndefined();

        if (recalled) site.disk.set(id, { ...site.lease(id), recalled });
        site.start({ [name]: await harness.open() });
        if (!recalled) expect(await harness.count(await runsAt(site, id))).toBe(1);
        await ends(site, id);
        expect(await harness.count(id)).toBe(0);
      });
    }

    clause('an instance that the journal has lost is ended, and no other', ['instances'], async () => {
      const site = await openSite();
      const [lost, kept] = [await runsAt(site), await runsAt(site)];
      await site.stop();
      site.disk.delete(lost);
      site.start({ [name]: await harness.open() });
      await isGone(lost);
      expect(await harness.count(kept)).toBe(1);
    });

    clause('an instance killed from outside is noticed', ['instances'], async () => {
      const site = await openSite();
      const [victim, other] = [await runsAt(site), await runsAt(site)];
      await harness.kill(victim);
      await until(() => site.lease(victim).end);
      expect(site.lease(victim).end.exited).toBe(true);
      expect(site.lease(victim).exitCode).not.toBe(0);
      expect(site.lease(other).end).toBeUndefined();
    });

    clause('a list is read to its last page, or not at all', ['backend', 'pages'], async () => {
      const { proxy, pages } = harness;
      const driver = await harness.open();
      const runs = await Promise.all(Array.from({ length: 2 * pages.size + 1 }, () => started(driver)));
      proxy.meddle((request, forward) => forward(pages.shorten(request)));
      const turned = proxy.strike(pages.isLater, (request, forward) => forward(request));
      const heir = await harness.open();
      expect((await heir.observe(runs)).map(({ state }) => state)).toEqual(runs.map(() => 'running'));
      expect((await heir.survey()).map(({ instance }) => instance).sort()).toEqual(runs.map((r) => r.instance).sort());
      expect(turned.count).toBeGreaterThan(1);

      proxy.strike(pages.isLater, DROPPED);
      await expect(heir.observe(runs)).rejects.toThrow(Unavailable);
    });

    clause('expired credentials are renewed, and cost no lease', ['backend', 'credentials'], async () => {
      const { proxy, credentials } = harness;
      const site = await openSite();
      const before = await runsAt(site);
      const old = credentials.of(proxy.requests.at(-1));
      const refused = proxy.strike(
        (request) => credentials.of(request) === old,
        async () => credentials.expired,
      );
      expect(await harness.count(await runsAt(site))).toBe(1);
      expect(refused.count).toBeGreaterThan(0);
      expect(site.lease(before).end).toBeUndefined();
    });

    clause('a start that is rate-limited is tried again, and does not fail', ['backend'], async () => {
      const refused = harness.proxy.strike(harness.isStart, async () => harness.rateLimited, 2);
      expect(await harness.count(await runsAt(await openSite()))).toBe(1);
      expect(refused.count).toBe(2);
    });

    clause('a start whose answer is lost gives one instance', ['backend'], async () => {
      const lost = harness.proxy.strike(harness.isStart, ANSWER_LOST, 1);
      expect(await harness.count(await runsAt(await openSite()))).toBe(1);
      expect(lost.count).toBe(1);
    });

    const outages = {
      unreachable: DROPPED,
      'rate-limited': async () => harness.rateLimited,
      'behind a failing gateway': async () => ({ status: 502, body: '<html>Bad Gateway</html>' }),
    };
    for (const [how, meddler] of Object.entries(outages)) {
      clause(`a backend that is ${how} is not taken for "all gone"`, ['backend'], async () => {
        const site = await openSite();
        const [kept, ending] = [await runsAt(site), await runsAt(site)];
        harness.proxy.strike(ANY, meddler);
        const driver = await harness.open();
        const run = site.keeper.runOf(site.lease(kept), site.lease(kept).terms);
        await expect(driver.observe([run])).rejects.toThrow(Unavailable);
        await expect(driver.survey()).rejects.toThrow(Unavailable);

        await until(() => site.said.some((line) => line.includes('could not look after')));
        await site.recall(ending);
        await sleep(1000);
        expect([kept, ending].map((id) => site.lease(id).end)).toEqual([undefined, undefined]);

        harness.proxy.heal();
        await until(() => site.lease(ending).end);
        expect([await harness.count(kept), await harness.count(ending)]).toEqual([1, 0]);
        expect(site.lease(kept)).toMatchObject({ run: { number: 0 } });
        expect(site.lease(kept).end).toBeUndefined();
      });
    }

    clause('a backend is not asked ten times a second', ['backend'], async () => {
      expect((await harness.open()).lookEveryMs).toBeGreaterThanOrEqual(500);
    });
  });
}
