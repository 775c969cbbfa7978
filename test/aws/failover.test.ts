import { expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../src/model/quantity.ts';
import { Account } from './account.ts';
import { lab, slice } from './documents.ts';

test("on a deployed stack a failover does not wait for sweep, and only the pair's runners call often", async () => {
  const account = await Account.open();
  const { clock, record } = account;
  const run = async () => {
    const operator = await account.operator();
    await operator.apply(lab({ east: ['h1'], west: ['h1'] }));
    for (const site of ['east', 'west']) await account.runner(operator, site);
    const callsIn = async (ms) => {
      record.invocations.length = 0;
      await clock.sleep(ms);
      return record.invocations.filter(({ name }) => name === 'api').length;
    };
    const active = async () =>
      (await operator.get('Slice', 'pair', { project: 'physics' })).status.instances.find(
        ({ role }) => role === 'active',
      );
    await operator.apply([slice('pair', { duration: '90s' }, { count: 2, active: 1 })]);
    await clock.sleep(45 * SECOND);
    const first = await active();

    account.cutOff.add(first.host.split('.')[0]);
    await clock.sleep(20 * SECOND);
    expect(await active()).toMatchObject({ index: 1 - first.index, term: first.term + 1 });

    account.cutOff.clear();
    await clock.sleep(MINUTE);
    expect(await callsIn(MINUTE)).toBeLessThanOrEqual(4);
  };
  await clock.run(run());
});
