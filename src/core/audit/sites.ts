import type { Mismatch } from '../../model/audit.ts';
import { holdsCapacity } from '../../model/ledger.ts';
import type { Holdings } from '../../model/runners.ts';
import { instanceId, instanceIn } from '../../model/tickets.ts';
import type { PoolState } from '../pool/state.ts';

/**
 * Where a runner's full statement differs from a state that was read after it was made.
 *
 * A leak is certain: a journal has an instance from when its order is taken until the ledger has its end. An orphan
 * may only have ended since, so it is certain once a later statement has it too.
 */
export function mismatchesOf(state: PoolState, runner: string, holdings: Holdings): Mismatch[] {
  const held = state
    .slicesAt(runner)
    .flatMap((slice) =>
      slice.instances
        .filter((instance) => instance.runner === runner && holdsCapacity(instance))
        .map((instance) => ({ id: instanceId(slice.uid, instance.serial), slice, instance })),
    );
  const inLedger = new Set(held.map(({ id }) => id));
  const inJournal = new Set([...holdings.running, ...holdings.ending]);
  const orphan = (id: string, why: string): Mismatch => {
    const instance = instanceIn(id);
    const slice = state.slices.get(instance.uid);
    const whose = slice ? ` of ${slice.project}/${slice.name}` : '';
    return { code: 'orphan', runner, ...instance, message: `instance ${id}${whose} runs, and ${why}` };
  };
  const leaks = held
    .filter(({ id, instance: { sentIn } }) => sentIn !== undefined && sentIn <= holdings.cursor && !inJournal.has(id))
    .map(({ slice: { uid, project, name }, instance: { serial, group, index, host } }): Mismatch => {
      const message = `${project}/${name} holds room for ${group}[${index}] on ${host}, and its runner has no such lease`;
      return { code: 'leak', runner, uid, serial, message };
    });
  return [
    ...holdings.running.filter((id) => !inLedger.has(id)).map((id) => orphan(id, 'the ledger holds no room for it')),
    ...holdings.strays.map((id) => orphan(id, "the runner's journal has no lease for it")),
    ...leaks,
  ];
}
