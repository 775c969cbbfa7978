import type { PastUsage } from '../../model/backup.ts';
import type { Lease, SliceRecord, Verdict } from '../../model/ledger.ts';
import { accountKey, openAccount } from '../fair-share/usage.ts';
import type { Draft } from '../pool/draft.ts';
import { isGranted } from '../pool/slices.ts';
import { cordon, uncordon } from './cordons.ts';
import { takeGate } from './gates.ts';
import { sendTickets } from './grant.ts';
import type { Command } from './inputs.ts';
import { ALREADY_OVER } from './intake.ts';
import { save } from './lifecycle.ts';
import { renew } from './renewal.ts';

function redeem(draft: Draft, slice: SliceRecord, lease: Lease, attempt: number): Verdict {
  if (slice.spec.launch !== 'manual') {
    return {
      refusal: { code: 'not-manual', message: 'only the tickets of a slice with launch: manual are for a bearer' },
    };
  }
  if (!lease.withheld || attempt !== slice.attempt) {
    return { refusal: { code: 'already-redeemed', message: 'this ticket has been redeemed' } };
  }
  const reason = { code: 'awaiting-runner', message: 'its tickets were redeemed, and are on their way to the runners' };
  save(draft, sendTickets(draft, { ...slice, reason, redeemed: true }, lease));
  return { endsAt: lease.endsAt };
}

/** Opens accounts with the usage of an earlier ledger. One that is open already is left alone. */
function adopt(draft: Draft, accounts: readonly PastUsage[]): Verdict {
  for (const past of accounts.filter(({ project, user }) => !draft.state.accounts.has(accountKey(project, user)))) {
    draft.put({
      type: 'account',
      account: { ...openAccount(past.project, past.user, past.at), ...past },
    });
  }
  return {};
}

export function takeCommand(draft: Draft, command: Command): Verdict {
  if (command.action === 'cordon') return cordon(draft, command.cordon, command.move);
  if (command.action === 'uncordon') return uncordon(draft, command.address);
  if (command.action === 'gate') return takeGate(draft, command);
  if (command.action === 'adopt') return adopt(draft, command.accounts);
  const slice = draft.state.slices.get(command.uid);
  if (slice?.phase === 'Queued')
    return { refusal: { code: 'no-lease', message: 'the slice is queued, and has no lease' } };
  if (!slice?.lease || !isGranted(slice) || draft.now >= slice.lease.endsAt) return { refusal: ALREADY_OVER };
  return command.action === 'renew'
    ? renew(draft, slice, slice.lease, command.durationMs)
    : redeem(draft, slice, slice.lease, command.attempt);
}
