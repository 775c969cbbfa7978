import type { Draw } from '../model/delegation.ts';
import type { Ec2Seat } from '../model/ec2.ts';
import type { DriverName } from '../model/fields.ts';
import type { OpenStackSeat } from '../model/openstack.ts';
import type { Reason } from '../model/problems.ts';
import type { Published } from '../model/published.ts';
import type { Amounts } from '../model/quantity.ts';
import { instanceId, type Launch } from '../model/tickets.ts';

// What a runner keeps on disk. Times are by the control plane's clock.

export const JOURNAL_VERSION = 1;

/** What a redeemed ticket allows one instance. */
export interface Terms {
  project: string;
  slice: string;
  owner?: string;
  group: string;
  index: number;
  host: string;
  ip?: string;
  driver: DriverName;
  amounts: Amounts;
  openstack?: OpenStackSeat;
  ec2?: Ec2Seat;
  launch?: Launch;
  /** Only of a booking, with the size of the host in which it waits for room. */
  startsAt?: number;
  capacity?: Amounts;
  endsAt: number;
  graceMs: number;
  /** Only in a group with roles. */
  failoverMs?: number;
  promotion?: { term: number; candidacy: string };
  /** Only of a delegated part: what its chain takes of this host. */
  draws?: Draw[];
}

/** One instance, from its redemption or refusal until the ledger has its end. */
export interface Lease extends Published {
  uid: string;
  serial: number;
  /** Absent where it was refused, or recalled before its ticket came. */
  terms?: Terms;
  /** The current run, and the launch that it was, or will be, started with. */
  run: {
    number: number;
    launch?: Launch;
    started?: true;
    startedAt?: number;
    /** When its driver was last asked to start it, and how often. Unset after a refusal, which leaves no doubt. */
    askedAt?: number;
    tries?: number;
    notBefore?: number;
    killAt?: number;
    endsAt?: number;
    /** When its outputs last changed. */
    outputsAt?: number;
    /** It is being stopped because its probe failed. */
    unwell?: true;
  };
  recalled?: true;
  /** Where its backend has it, if that was ever another host than its ticket's. Its terms then say the same. */
  movedTo?: string;
  /** Runs in a row that exited soon after they started. */
  quickExits?: number;
  startedAt?: number;
  exitCode?: number;
  /** Its own from before its first start until its end. */
  gpus?: string[];
  /** Set while it is ready for a role. */
  candidacy?: string;
  /** Why it was refused, or could not start. */
  reason?: Reason;
  /** Once this is set, nothing of it runs, and nothing will. */
  end?: { at: number; exited: boolean };
}

export const idOf = ({ uid, serial }: Lease): string => instanceId(uid, serial);

export interface Identity {
  version: number;
  id: string;
  /** Every order up to this ledger entry is in the journal. */
  cursor: number;
  /** The control plane's clock, less this machine's. */
  offsetMs: number;
  /** Set once it has registered. */
  pool?: string;
}

export interface JournalBatch {
  identity?: Identity;
  put?: readonly Lease[];
  remove?: readonly Lease[];
}

export interface Journal {
  read(): Promise<{ identity?: Identity; leases: Lease[] }>;
  /** All of the batch or none, and on disk when this returns. */
  write(batch: JournalBatch): Promise<void>;
  clear(): Promise<void>;
}
