import type { Anchors, LedgerAudit, LedgerFault, StoredEntry } from '../../model/audit.ts';
import { type Change, type Entry, LEDGER_VERSION } from '../../model/ledger.ts';
import { canonical, isMap } from '../../model/records.ts';
import { PoolState } from '../pool/state.ts';

const MOST_FAULTS = 20;

function replay(state: PoolState, changes: readonly Change[]): PoolState {
  for (const change of changes) state.apply(change);
  return state;
}

function parse(json: string): Entry | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return isMap(value) && Array.isArray(value.changes) ? (value as unknown as Entry) : undefined;
  } catch {
    return undefined;
  }
}

/** Verifies a ledger that is given to it entry by entry. It keeps one pool's state, however long the ledger is. */
export class ChainCheck {
  readonly faults: LedgerFault[] = [];
  /** The last entry at fault, which `faults` may have had no room for. */
  lastBad = 0;
  #last = { seq: 0, hash: '' };
  #stubs = { count: 0, last: 0 };
  /** Dropped once an entry is not there to replay. */
  #state: PoolState | undefined = new PoolState();
  #replayed = false;

  /** `anchors` must have been read before the first entry, so that every entry which they name is there. */
  constructor(
    private readonly anchors: Anchors,
    private readonly hashOf: (json: string) => string,
  ) {
    const { checkpoint, checkpointSeq: seq } = anchors;
    if (seq > 0 && !checkpoint) this.#fault('bad-checkpoint', seq, `the checkpoint at entry ${seq} is damaged`);
  }

  take(stored: StoredEntry): void {
    const { seq, hash, json, damaged } = stored;
    const { cursor, checkpoint } = this.anchors;
    const follows = seq === this.#last.seq + 1;
    if (!follows) this.#broken(this.#last.seq + 1, 'is missing');
    const entry = json === undefined ? undefined : this.#open(stored, json, follows);
    if (damaged) this.#broken(seq, 'cannot be read');
    else if (json === undefined) this.#stubs = { count: this.#stubs.count + 1, last: seq };
    if (seq === cursor.seq && hash !== cursor.hash) this.#broken(seq, 'is not the one that tickets were issued from');
    this.#last = { seq, hash };

    if (seq > (checkpoint?.seq ?? 0)) return;
    this.#state = entry && this.#state && replay(this.#state, entry.changes);
    if (seq === checkpoint?.seq) this.#compare(hash, checkpoint);
  }

  /** `newest` is the checkpoint's entry as read after the last entry, since compaction may have moved on meanwhile. */
  finish(newest: number): LedgerAudit {
    const { cursor, checkpointSeq } = this.anchors;
    const { seq } = this.#last;
    const reached = Math.max(cursor.seq, checkpointSeq);
    if (seq < reached) this.#broken(seq + 1, `is missing: the ledger ends there, and had reached entry ${reached}`);
    if (this.#stubs.last > newest) this.#broken(this.#stubs.last, 'is compacted, and no checkpoint covers it');
    const checkpoint = checkpointSeq > 0 ? { seq: checkpointSeq, replayed: this.#replayed } : undefined;
    return { entries: seq, compacted: this.#stubs.count, checkpoint };
  }

  #open({ seq, hash }: StoredEntry, json: string, follows: boolean): Entry | undefined {
    const entry = parse(json);
    if (this.hashOf(json) !== hash) return this.#broken(seq, 'does not match its hash');
    if (entry?.seq !== seq) return this.#broken(seq, 'holds something other than that entry');
    if (entry.version > LEDGER_VERSION) throw new Error(`entry ${seq} has format ${entry.version}: upgrade Fairslice`);
    // An entry that was altered and hashed again shows only in the next.
    if (follows && entry.previous !== this.#last.hash)
      return this.#broken(Math.max(1, seq - 1), `does not have the hash that entry ${seq} records: one was replaced`);
    return entry;
  }

  #compare(hash: string, { seq, changes, hash: recorded }: NonNullable<Anchors['checkpoint']>): void {
    if (hash !== recorded) this.#fault('bad-checkpoint', seq, `the checkpoint was made from another entry ${seq}`);
    if (!this.#state) return;
    const [replayed, stored] = [this.#state, replay(new PoolState(), changes)].map((state) => state.snapshot());
    this.#replayed = true;
    if (canonical(replayed) !== canonical(stored))
      this.#fault('bad-checkpoint', seq, `the checkpoint differs from a replay of entries 1 to ${seq}`);
  }

  #broken(seq: number, what: string): undefined {
    this.#state = undefined;
    if (this.faults.at(-1)?.seq !== seq) this.#fault('broken-chain', seq, `entry ${seq} ${what}`);
    return undefined;
  }

  #fault(code: LedgerFault['code'], seq: number, message: string): void {
    // Nothing can be built on a bad checkpoint, wherever it is.
    this.lastBad = code === 'bad-checkpoint' ? Number.POSITIVE_INFINITY : Math.max(this.lastBad, seq);
    if (this.faults.length < MOST_FAULTS) this.faults.push({ code, seq, message });
  }
}
