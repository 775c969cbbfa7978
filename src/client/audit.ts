import { createHash } from 'node:crypto';
import { ChainCheck } from '../core/audit/chain.ts';
import {
  type Anchors,
  type Census,
  type Mismatch,
  type PoolAudit,
  REPAIRS_PER_REQUEST,
  type Repair,
  type StoredEntry,
} from '../model/audit.ts';
import { SECOND } from '../model/quantity.ts';
import { batches, groupBy } from '../model/records.ts';
import type { Connection } from './connection.ts';

export interface AuditOptions {
  /** It may be left out where there is one pool. */
  pool?: string;
  repair?: boolean;
  /** How long runners have to answer, each time that they are asked. */
  timeoutMs?: number;
}

/** An idle runner of a deployed stack calls every 30 s. */
const TIMEOUT_MS = 45 * SECOND;

const keyOf = ({ code, runner, uid, serial }: Mismatch): string => `${code} ${runner} ${uid} ${serial}`;

/** One audit of one pool. The server hands over what is stored and what runners say, and the verdict is reached here. */
export class Audit {
  constructor(
    private readonly connection: Connection,
    private readonly options: AuditOptions,
  ) {}

  async run(): Promise<PoolAudit> {
    const { connection } = this;
    const query = { pool: this.options.pool };
    const anchors = (checkpoint: boolean): Promise<Anchors> =>
      connection.call({
        method: 'GET',
        path: '/v1/audit/anchors',
        query: { ...query, checkpoint: String(checkpoint) },
      });
    const before = await anchors(true);
    const chain = new ChainCheck(before, (json) => createHash('sha256').update(json).digest('base64url'));
    for await (const entry of connection.items<StoredEntry>('/v1/audit/entries', query)) chain.take(entry);
    const ledger = chain.finish((await anchors(false)).checkpointSeq);
    const { pool } = before;
    // The pool's state is its checkpoint and the entries after it.
    if (chain.lastBad > before.checkpointSeq) return { pool, clean: false, ledger, findings: chain.faults };

    const { mismatches, ...runners } = await this.#compare();
    const mended = this.options.repair && mismatches.length > 0 ? await this.#repair(mismatches) : mismatches;
    const findings = [...chain.faults, ...mended];
    return { pool, clean: findings.length + runners.unanswered.length === 0, ledger, runners, findings };
  }

  async #census(): Promise<Census> {
    const { pool, timeoutMs = TIMEOUT_MS } = this.options;
    const request = { method: 'POST', path: '/v1/audit/census', query: { pool } } as const;
    const { id } = (await this.connection.settle<{ id: string }>(request, timeoutMs)).body;
    return this.connection.call({ method: 'GET', path: `/v1/audit/census/${id}`, query: { pool } });
  }

  /** What seems an orphan may have ended between the statement and the reading of the ledger. A second statement tells. */
  async #compare(): Promise<Census> {
    const first = await this.#census();
    const suspects = new Set(first.mismatches.filter(({ code }) => code === 'orphan').map(keyOf));
    if (suspects.size === 0) return first;
    const second = await this.#census();
    return {
      ...second,
      mismatches: second.mismatches.filter((each) => each.code === 'leak' || suspects.has(keyOf(each))),
    };
  }

  async #repair(mismatches: readonly Mismatch[]): Promise<Mismatch[]> {
    const { connection } = this;
    const { pool, timeoutMs = TIMEOUT_MS } = this.options;
    for (const [runner, ofRunner] of groupBy(mismatches, (each) => each.runner)) {
      for (const some of batches(ofRunner, REPAIRS_PER_REQUEST)) {
        const ofKind = (code: Mismatch['code']): Repair['leaks'] =>
          some.filter((each) => each.code === code).map(({ uid, serial }) => ({ uid, serial }));
        const body = { runner, orphans: ofKind('orphan'), leaks: ofKind('leak') } satisfies Repair;
        await connection.call({ method: 'POST', path: '/v1/audit/repair', query: { pool }, body });
      }
    }
    for (const until = connection.clock.now() + timeoutMs; ; await connection.clock.sleep(SECOND)) {
      const census = await this.#census();
      const [answered, left] = [new Set(census.answered), new Set(census.mismatches.map(keyOf))];
      const outcome = mismatches.map((each) => ({
        ...each,
        repaired: answered.has(each.runner) && !left.has(keyOf(each)),
      }));
      if (outcome.every(({ repaired }) => repaired) || connection.clock.now() >= until) return outcome;
    }
  }
}
