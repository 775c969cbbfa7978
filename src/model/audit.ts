import { z } from 'zod';
import type { Checkpoint } from './ledger.ts';
import { runnerId } from './runners.ts';

// The bodies of the routes under /v1/audit, and what an audit finds. docs/audit.md says what they mean.

export const REPAIRS_PER_REQUEST = 1000;

const instances = z.array(z.object({ uid: z.string().max(64), serial: z.number().int().min(0) }));

export const repairRequest = z.strictObject({
  runner: runnerId,
  orphans: instances.max(REPAIRS_PER_REQUEST),
  leaks: instances.max(REPAIRS_PER_REQUEST),
});
export type Repair = z.infer<typeof repairRequest>;

export const censusId = z.string().regex(/^[\w-]{1,64}$/);

interface Position {
  seq: number;
  hash: string;
}

/** An entry as it is stored. One that is compacted has no text, and one that cannot be unpacked is `damaged`. */
export interface StoredEntry extends Position {
  json?: string;
  damaged?: true;
}

/** What else the store says of the ledger, which its entries must agree with. */
export interface Anchors {
  pool: string;
  /** How far `tickets` has come. */
  cursor: Position;
  checkpointSeq: number;
  /** Absent where there is none, or where it is damaged. */
  checkpoint?: Checkpoint;
}

export interface RunnerRef {
  runner: string;
  zone: string;
  silent?: true;
}

/** What came of asking the runners for full statements. An orphan is only a suspect until a second census has it too. */
export interface Census {
  answered: string[];
  unanswered: RunnerRef[];
  mismatches: Mismatch[];
}

export interface LedgerFault {
  code: 'broken-chain' | 'bad-checkpoint';
  seq: number;
  message: string;
}

export interface Mismatch {
  code: 'orphan' | 'leak';
  runner: string;
  uid: string;
  serial: number;
  message: string;
  /** After a repair: whether a new statement shows it gone. */
  repaired?: boolean;
}

export interface LedgerAudit {
  entries: number;
  /** How many of those are stubs. */
  compacted: number;
  checkpoint?: { seq: number; replayed: boolean };
}

export interface PoolAudit {
  pool: string;
  /** Nothing was found, and every runner answered. */
  clean: boolean;
  ledger: LedgerAudit;
  /** Absent where the ledger is too damaged to compare them with. */
  runners?: Pick<Census, 'answered' | 'unanswered'>;
  findings: (LedgerFault | Mismatch)[];
}
