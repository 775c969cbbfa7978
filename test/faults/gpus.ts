/** More than a host has cpus, so that GPUs decide no placement. */
export const GPUS_PER_HOST = 32;

/** Those of a runner's machine, which stands for up to four hosts. Their order changes from one start to the next. */
export function listGpus(world) {
  const ids = Array.from({ length: 4 * GPUS_PER_HOST }, (_, i) => String(i));
  return world.chance(0.3) ? ids.reverse() : ids;
}

/** A run has the GPUs of its ticket, the same as its instance had before, and none that another is using. */
export function checkGpus(world, { instance, amounts, gpus = [] }, others) {
  const expect = (holds, fault) => world.expect(holds, () => `${instance} ${fault}`);
  expect(gpus.length === Math.ceil((amounts.gpu ?? 0) / 1000), 'has other GPUs than its ticket says');
  for (const other of others.filter(({ state }) => state !== 'absent')) {
    if (other.instance === instance) expect(String(gpus) === String(other.gpus), 'has changed GPUs');
    else if (other.state === 'running')
      expect(!gpus.some((id) => other.gpus.includes(id)), `shares a GPU with ${other.instance}`);
  }
}
