// Rolling upgrades: how people ask for them, and how they are judged. It imports nothing from the product.

/** A process with such a tag exits at once. */
export const BROKEN = 'broken';

/** Methods of a `Person`. A later `changeSlice` then sets off an upgrade. */
export const upgradeDeeds = {
  applyRolling() {
    const { world } = this;
    const upgrade = { batch: world.pick([1, 1, 2]), readyWithin: '15s', steadyFor: '2s' };
    return this.applySlice({ cpu: 1, count: 3, seconds: 90, placement: undefined, launch: undefined, upgrade });
  },

  breakSlice() {
    return this.changeSlice({ broken: true });
  },
};

export const UPGRADE_DEEDS = ['applyRolling', 'changeSlice', 'changeSlice', 'changeSlice', 'breakSlice'];

/** What the ledger has one instance run. */
export function launchFor({ lease, upgrade, instances }, serial) {
  const held = upgrade?.rollout?.held.find((each) => each.serial === serial);
  const { group } = instances.find((each) => each.serial === serial) ?? {};
  return held ? upgrade.rollout.earlier[held.earlier].launch : lease?.launches[group];
}

/** Judges one change to a slice that is upgraded by batches. */
export function checkUpgrade(world, before, after, at) {
  if (!after.spec.upgrade || before?.phase !== 'Running' || after.phase !== 'Running' || before.owner !== after.owner)
    return;
  const expect = (holds, fault) => world.expect(holds, () => `${after.project}/${after.name} ${fault}`);
  const tagOf = (slice, { serial }) => launchFor(slice, serial)?.parameters.TAG;
  const runs = (slice, { serial, revision, phase, cutOff }) =>
    phase === 'Running' && !cutOff && revision === launchFor(slice, serial)?.revision;
  const { phase, rollout } = after.upgrade ?? {};
  if (phase !== before.upgrade?.phase && phase) world.count(`upgrade ${phase}`);
  expect(!rollout || rollout.wakeAt > at, 'has an upgrade that waits for a time which has passed');
  if (phase === 'RolledBack' && before.upgrade?.rollout) {
    const [good] = Object.values(before.upgrade.rollout.good);
    const [now] = Object.values(after.lease.launches);
    expect(
      before.generation !== after.generation || now.parameters.TAG === good.parameters.TAG,
      'is rolled back to another launch than it had',
    );
  }

  // An instance that was on trial follows a new target at once only if it did not run what it was meant to.
  const disturbed = after.instances.filter(
    (each) =>
      runs(before, each) &&
      before.instances.some((old) => old.serial === each.serial && runs(before, old)) &&
      tagOf(before, each) !== tagOf(after, each),
  );
  expect(disturbed.length <= (after.spec.upgrade.batch ?? 1), `restarts ${disturbed.length} working instances at once`);
  if (disturbed.length === 0 || phase !== 'Rolling' || before.generation !== after.generation) return;
  const ahead = after.instances.filter(
    (each) =>
      each.phase === 'Running' &&
      !each.dropped &&
      before.upgrade.rollout.released.some(({ serial }) => serial === each.serial),
  );
  expect(
    ahead.every((each) => runs(after, each)),
    'goes on before the last batch runs',
  );
}
