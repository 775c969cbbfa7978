import { publishedOf } from '../model/published.ts';
import { canonical } from '../model/records.ts';
import { MOST_STATEMENTS, type Report, type Statement, type SyncResponse } from '../model/runners.ts';
import { instanceId } from '../model/tickets.ts';
import type { Lease } from './journal.ts';

function statementOf(lease: Lease): Statement | undefined {
  const { uid, serial, terms, run, startedAt, exitCode, candidacy, reason, end } = lease;
  if (!end && startedAt === undefined) return undefined;
  const state = !end ? 'running' : terms || !reason ? 'ended' : 'refused';
  const restarts = (run.started || run.number === 0 ? run.number : run.number - 1) || undefined;
  const cause =
    startedAt === undefined && reason ? { code: reason.code, message: reason.message.slice(0, 500) } : undefined;
  return {
    uid,
    serial,
    state,
    startedAt,
    exitCode,
    host: lease.movedTo,
    ...publishedOf(lease),
    restarts,
    revision: run.started && run.launch?.revision,
    candidacy,
    reason: cause,
    endedAt: end?.at,
    exited: end?.exited,
  };
}

interface Pending {
  statement: Statement;
  /** The generation of the first stored report that has it. */
  storedIn?: number;
  /** The entry by which the ledger had it. */
  consumedIn?: number;
}

const REPORT_CHARACTERS = 2_000_000;

/** As many of the first as one request holds. */
function oneReportOf(pending: readonly Pending[]): Pending[] {
  let characters = 0;
  return pending.slice(0, MOST_STATEMENTS).filter(({ statement }) => {
    characters += JSON.stringify(statement).length;
    return characters <= REPORT_CHARACTERS;
  });
}

/**
 * What the ledger has yet to learn. A report replaces the one before, so each repeats every statement
 * that is not known to be consumed.
 */
export class Outbox {
  readonly #pending = new Map<string, Pending>();
  #number = 0;

  get isEmpty(): boolean {
    return this.#pending.size === 0;
  }

  /** Says whether the change is one to report. */
  note(before: Lease | undefined, after: Lease): boolean {
    const statement = statementOf(after);
    if (!statement || (before && canonical(statementOf(before)) === canonical(statement))) return false;
    this.#pending.set(instanceId(after.uid, after.serial), { statement });
    return true;
  }

  /** The next report, if there is news, and what to call with its answer. */
  next(): { report?: Report; answered(response: SyncResponse): void } {
    const open = [...this.#pending.values()].filter(({ consumedIn }) => consumedIn === undefined);
    const stored = open.filter(({ storedIn }) => storedIn !== undefined);
    const waiting = open.filter(({ storedIn }) => storedIn === undefined);
    const fresh = oneReportOf([...stored, ...waiting]).slice(stored.length);
    return {
      report:
        fresh.length > 0
          ? { number: ++this.#number, statements: [...stored, ...fresh].map(({ statement }) => statement) }
          : undefined,
      answered: ({ stored: generation, consumed }) => {
        for (const pending of fresh) pending.storedIn = generation;
        for (const pending of stored)
          if ((pending.storedIn ?? 0) <= consumed.generation) pending.consumedIn = consumed.seq;
      },
    };
  }

  /**
   * Drops what is consumed, after `forget` has taken the ended instances out of the journal. Until the cursor has
   * passed the entry that took an end, an older order could still name the instance, and would start it again.
   */
  async settle(cursor: number, forget: (ids: string[]) => Promise<void>): Promise<void> {
    const done = [...this.#pending].filter(([, { consumedIn }]) => consumedIn !== undefined && consumedIn <= cursor);
    await forget(done.filter(([, { statement }]) => statement.state !== 'running').map(([id]) => id));
    for (const [id] of done) this.#pending.delete(id);
  }
}
