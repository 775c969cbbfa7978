import type { Repair } from '../../model/audit.ts';
import type { PastUsage } from '../../model/backup.ts';
import type { Document } from '../../model/documents.ts';
import type { DriverName } from '../../model/fields.ts';
import type { Move } from '../../model/hosts.ts';
import type { JoinedHost } from '../../model/joining.ts';
import type { Consents } from '../../model/leases.ts';
import type { Cordon, Gate } from '../../model/ledger.ts';
import type { Foreign } from '../../model/openstack.ts';
import type { Report } from '../../model/runners.ts';
import type { SitePolicy } from '../../model/site-policy.ts';
import type { ImportRequest } from '../../model/usage.ts';
import type { RedeemPart } from './leases/delegation.ts';

// What a cycle takes in.

export type PoolKind = 'Topology' | 'Policy' | 'Project' | 'Slice';

export interface DocumentInput<K extends PoolKind = PoolKind> {
  type: 'document';
  document: Document<K>;
  action: 'create' | 'update' | 'delete';
  uid: string;
  generation: number;
  createdAt: number;
  consents?: Consents;
  /** It came from a backup. */
  restored?: true;
}

/** Without a gate, it opens the queue. Only a restored gate has `since`. */
export interface GateCommand {
  action: 'gate';
  project?: string;
  gate?: Omit<Gate, 'since'> & { since?: number };
}

export interface JoinCommand {
  action: 'join';
  /** Only a restored host has `since`. */
  joined: Omit<JoinedHost, 'since'> & { since?: number };
  /** The machine has no join token, so it may only measure again a host that is still its own. */
  onlyAgain?: true;
}

export type Command =
  | JoinCommand
  | ({ action: 'repair' } & Repair)
  | { action: 'remove-host'; address: string }
  | GateCommand
  | RedeemPart
  | { action: 'renew'; uid: string; durationMs: number }
  | { action: 'redeem'; uid: string; attempt: number; owner?: string }
  | { action: 'cordon'; cordon: Omit<Cordon, 'since'> & Partial<Cordon>; move?: Move }
  | { action: 'uncordon'; address: string }
  | { action: 'adopt'; accounts: PastUsage[]; source?: undefined }
  | ({ action: 'adopt' } & Omit<ImportRequest, 'pool'>);

export interface CommandInput {
  type: 'command';
  command: Command;
}

export interface RunnerInput {
  type: 'runner';
  id: string;
  zone: string;
  drivers: DriverName[];
  policy?: SitePolicy;
  epoch: number;
  heardAt: number;
  /** An operator has said that it, and all it ran, is gone. */
  retired?: boolean;
  /** Of a machine that joined: the id of its token. */
  owner?: string;
  /** Its newest report, unless the ledger has it already. */
  report?: Report;
  foreign?: Foreign[];
}

export type Input = DocumentInput | CommandInput | RunnerInput;
