import { ApiError } from '../client/connection.ts';
import { CutOff, type Driver, type Observation, type Run } from '../drivers/driver.ts';
import { LIMITS } from '../model/limits.ts';
import { messageOf } from '../model/records.ts';
import { SECRET_MISSING, type ValuesRequest } from '../model/secrets.ts';
import type { Mask, Masks } from './masks.ts';
import { overlay } from './overlay.ts';

export type Guarded = Driver & { masks?: Masks };

/** An output is left out whole, since a value with stars in it would mislead whatever reads it. */
function masked(seen: Observation, mask: Mask): Observation {
  if (seen.state === 'refused') return { ...seen, message: mask.text(seen.message) };
  if (seen.state !== 'running') return seen;
  const isClean = (part: unknown): boolean => mask.text(String(part)) === String(part);
  const all = Object.entries(seen.outputs ?? {});
  const kept = all.filter((output) => output.every(isClean));
  const warning = kept.length < all.length ? 'an output holds a secret, and is left out' : seen.warning;
  return {
    ...seen,
    outputs: seen.outputs && Object.fromEntries(kept),
    warning: warning && mask.text(warning).slice(0, LIMITS.addressLength),
  };
}

/** A driver whose instances get their secrets as they start, and give none back in what they publish. */
export function withSecrets(
  driver: Driver,
  masks: Masks,
  fetch: (request: ValuesRequest) => Promise<string[]>,
): Guarded {
  /** In memory alone, for a restart of the instance while the runner is cut off. */
  const lastFetched = new Map<string, { names: string; values: string[] }>();

  async function valuesFor({ project, slice, owner = '', instance }: Run, names: string[]): Promise<string[]> {
    try {
      const values = await fetch({ project, slice, owner, instance, names });
      lastFetched.set(instance, { names: names.join(), values });
      return values;
    } catch (error) {
      if (error instanceof ApiError && error.code === SECRET_MISSING) throw error;
      const last = error instanceof ApiError ? undefined : lastFetched.get(instance);
      if (last?.names === names.join()) return last.values;
      // Any other no comes of a change to the slice, which the next orders bring.
      throw new CutOff(`its secrets could not be fetched: ${messageOf(error)}`);
    }
  }

  return overlay(driver, {
    masks,

    async start(run) {
      const named = Object.entries(run.launch?.secrets ?? {});
      if (named.length === 0) return driver.start(run);
      const values = await valuesFor(
        run,
        named.map(([, name]) => name),
      );
      await masks.add(run.instance, values);
      const secrets = Object.fromEntries(named.map(([variable], i) => [variable, values[i] ?? '']));
      await driver.start({ ...run, secrets }).catch((error: Error) => {
        throw Object.assign(error, { message: masks.of(run.instance)?.text(error.message) });
      });
    },

    async observe(runs) {
      return (await driver.observe(runs)).map((seen, i) => {
        const mask = masks.of(runs[i]?.instance ?? '');
        return mask ? masked(seen, mask) : seen;
      });
    },

    async tidy(keep) {
      for (const instance of lastFetched.keys()) if (!keep.has(instance)) lastFetched.delete(instance);
      await driver.tidy(keep);
      await masks.tidy(async (instance) => keep.has(instance) || (await driver.logs(instance, 1)) !== '');
    },
  });
}
