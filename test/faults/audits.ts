import { Unreachable } from '../../src/client/connection.ts';

/** No fault that the simulator injects damages a ledger or a journal, so an audit must find nothing, whenever it runs. */
export async function expectNoFindings(world, client, options) {
  const { findings, ledger, runners } = await client.audit(options);
  world.expect(findings.length === 0, () => `an audit of a healthy pool finds ${JSON.stringify(findings)}`);
  world.note('auditor', `read ${ledger.entries} entries, and heard ${runners?.answered.length} runners`);
  world.count(options.repair ? 'audit with repair' : 'audit');
  for (const _ of runners?.answered ?? []) world.count('runner audited');
}

export async function keepAuditing(world, client) {
  for (await world.sleep(world.between(0, 30_000)); world.stormy; await world.sleep(world.between(0, 30_000))) {
    const options = { repair: world.chance(0.5), timeoutMs: world.pick([3000, 15_000]) };
    await expectNoFindings(world, client, options).catch((error) => {
      if (!(error instanceof Unreachable)) throw error;
    });
  }
}
