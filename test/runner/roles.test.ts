import { expect, test } from 'vitest';
import { Roles } from '../../src/runner/roles.ts';

/** One running instance, whose runner was answered at 0, with a `failoverMs` of 15. */
async function promoted() {
  const site = { now: 0, ids: 0, lease: { run: {} }, terms: { failoverMs: 15 } };
  site.roles = new Roles({ now: () => site.now, randomId: () => `c${++site.ids}` });
  site.driver = { tell: async (_run, role) => Object.assign(site, { role }) };
  site.look = async (now, number = 0) => {
    site.now = now;
    site.lease = await site.roles.review(site.driver, { instance: 'i', number, started: true }, site.lease, site.terms);
    return [site.role, site.lease.candidacy];
  };
  site.call = (from, to) => {
    site.now = to;
    site.roles.answered(from);
  };
  site.call(0, 0);
  expect(await site.look(0)).toEqual([{ role: 'backup' }, 'c1']);
  site.terms.promotion = { term: 7, candidacy: 'c1' };
  return site;
}

test('each answer extends a role from when its call set out, and without one it lapses before the failover', async () => {
  const site = await promoted();

  site.call(3, 9);

  expect(await site.look(12)).toEqual([{ role: 'active', term: 7, until: 13 }, 'c1']);
  expect(await site.look(13)).toEqual([{ role: 'backup', lapsedTerm: 7 }, 'c1']);
});

test('after a break in contact, even one that nobody looked at, the old promotion is void', async () => {
  const site = await promoted();

  site.call(9, 11);

  expect(await site.look(11)).toEqual([{ role: 'backup' }, 'c2']);
});

test('so it is after a restart', async () => {
  expect(await (await promoted()).look(1, 1)).toEqual([{ role: 'backup' }, 'c2']);
});

test('an instance that is to stop gives up its candidacy only once it has been told', async () => {
  const site = await promoted();
  await site.look(1);
  const { tell } = site.driver;
  site.lease.run.killAt = 5;

  site.driver.tell = () => Promise.reject(new Error('disk full'));
  await expect(site.look(2)).rejects.toThrow('disk full');
  site.driver.tell = tell;

  expect(await site.look(3)).toEqual([{ role: 'backup' }, undefined]);
});
