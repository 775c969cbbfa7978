import { PriorityQueue } from 'js-sdsl';
import type { Document } from '../../model/documents.ts';
import { DRIVERS } from '../../model/fields.ts';
import type { SliceRecord } from '../../model/ledger.ts';
import type { Statement } from '../../model/runners.ts';
import { type Context, Draft } from '../pool/draft.ts';
import { PoolState } from '../pool/state.ts';
import { runCycle } from '../scheduler/cycle.ts';
import type { DocumentInput, Input, PoolKind, RunnerInput } from '../scheduler/inputs.ts';
import { takeReport } from '../scheduler/leases/reports.ts';

const RUNNER = 'simulation';

export const creation = (document: Document<PoolKind>, uid: string, createdAt: number): DocumentInput => ({
  type: 'document',
  action: 'create',
  document,
  uid,
  generation: 1,
  createdAt,
});

export interface Observer {
  /** Answers with the time at which the slice's instances will stop. The scheduler is told only then. */
  granted(slice: SliceRecord): number;
  rejected(slice: SliceRecord): void;
}

interface Stop {
  at: number;
  slice: SliceRecord;
}

const statementsOn = ({ uid, instances }: SliceRecord, stated: Omit<Statement, 'uid' | 'serial'>): Statement[] =>
  instances.map(({ serial }) => ({ uid, serial, ...stated }));

/**
 * The live scheduler in virtual time, with one runner for the whole pool that starts and stops instances at once.
 * No ranking is published: without one a cycle reads the accounts, which differ from it by under a minute's decay.
 */
export class VirtualPool {
  readonly state = new PoolState();
  readonly #context: Context;
  readonly #stops = new PriorityQueue<Stop>([], (a, b) => a.at - b.at);
  #deadline: number | undefined;

  constructor(
    setup: readonly Document<PoolKind>[],
    beganAt: number,
    private readonly observer: Observer,
  ) {
    this.#context = { seq: 1, now: beganAt, images: new Map(), ranking: undefined, keep: true };
    this.#settle([this.#runner([]), ...setup.map((document) => creation(document, document.metadata.name, beganAt))]);
  }

  /** When something next happens, if nothing is submitted before. */
  get nextAt(): number {
    return Math.min(this.#stops.top()?.at ?? Number.POSITIVE_INFINITY, this.#deadline ?? Number.POSITIVE_INFINITY);
  }

  /** Moves to `now`, which is no later than `nextAt`, and decides all that can be decided then. */
  advance(now: number, submitted: readonly DocumentInput[]): void {
    this.#context.now = now;
    const statements: Statement[][] = [];
    for (let stop = this.#stops.top(); stop && stop.at <= now; stop = this.#stops.top()) {
      const exit = now < (stop.slice.lease?.endsAt ?? 0) && { exited: true, exitCode: 0 };
      statements.push(statementsOn(stop.slice, { state: 'ended', endedAt: now, ...exit }));
      this.#stops.pop();
    }
    this.#settle(statements.length > 0 ? [this.#runner(statements.flat()), ...submitted] : submitted);
  }

  #runner(statements: Statement[]): RunnerInput {
    const { seq, now } = this.#context;
    const report = { number: seq, statements };
    return { type: 'runner', id: RUNNER, zone: '', drivers: [...DRIVERS], epoch: 1, heardAt: now, report };
  }

  /** A cycle that runs out of budget is followed by another at the same instant. */
  #settle(inputs: readonly Input[]): void {
    const { now } = this.#context;
    for (let left = inputs, more = true; more; ) {
      const request = { inputs: left, sightings: new Map(), hasTime: () => true, ...this.#context };
      const { changes, verdicts, nextDeadline, faults } = runCycle(this.state, request);
      if (faults.length > 0) throw faults[0];
      this.#context.seq++;
      left = left.filter((input) => !verdicts.has(input));
      more = nextDeadline !== undefined && nextDeadline <= now;
      if (more && changes.length + verdicts.size === 0) throw new Error('broken invariant: a cycle got nowhere');
      const started = this.#start(changes.flatMap((change) => (change.type === 'slice' ? [change.slice] : [])));
      // The check on tickets that nobody fetched is off once the runner has answered.
      const answered = started.some(({ lease }) => lease?.checkAt === nextDeadline);
      this.#deadline = answered ? this.state.nextDeadline : nextDeadline;
    }
  }

  /** Redeems the new tickets. That frees no room, so the runner's word is taken without a pass over the queue. */
  #start(changed: readonly SliceRecord[]): SliceRecord[] {
    for (const slice of changed) if (slice.phase === 'Rejected') this.observer.rejected(slice);
    const granted = changed.filter(({ phase }) => phase === 'Ticketed');
    if (granted.length === 0) return granted;
    for (const slice of granted) this.#stops.push({ at: this.observer.granted(slice), slice });
    const { now, seq } = this.#context;
    const statements = granted.flatMap((slice) => statementsOn(slice, { state: 'running', startedAt: now }));
    Draft.over(this.state, this.#context, (draft) => takeReport(draft, RUNNER, { number: seq, statements }));
    this.#context.seq++;
    return granted;
  }
}
