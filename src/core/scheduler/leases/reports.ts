import { holdsCapacity, type InstanceRecord, isWanted, type SliceRecord } from '../../../model/ledger.ts';
import type { Reason } from '../../../model/problems.ts';
import { publishedOf } from '../../../model/published.ts';
import { canonical, groupBy } from '../../../model/records.ts';
import type { Report, Statement } from '../../../model/runners.ts';
import type { Draft } from '../../pool/draft.ts';
import { CLOCK_MARGIN_MS } from './grant.ts';
import { end, noteRunning, save, whyLeaseEnded } from './lifecycle.ts';
import { retry } from './retry.ts';
import { following } from './steering.ts';

const RENEWED_TOO_LATE: Reason = {
  code: 'renewed-too-late',
  message: 'its lease ran out before the renewal reached its runner',
};

/** An instance as its runner states it. A recalled one only ever moves on to its end. */
function restate(instance: InstanceRecord, statement: Statement): InstanceRecord {
  const { state, exited, exitCode, startedAt = instance.startedAt, endedAt, restarts, revision, candidacy } = statement;
  // One that turns out to have finished by itself was not lost, and needs no replacement.
  const lost = exited ? undefined : instance.lost;
  const stated = {
    ...instance,
    ...publishedOf(statement),
    startedAt,
    endedAt,
    exitCode,
    restarts,
    revision,
    candidacy,
    lost,
  };
  if (state === 'running') return instance.phase === 'Ticketed' ? { ...stated, phase: 'Running' } : stated;
  return { ...stated, phase: exited && exitCode !== 0 ? 'Failed' : 'Ended' };
}

function takeStatements(draft: Draft, slice: SliceRecord, runner: string, statements: readonly Statement[]): void {
  const bySerial = new Map(statements.map((statement) => [statement.serial, statement]));
  const unstarted: { instance: InstanceRecord; statement: Statement }[] = [];
  let expired = false;
  let changed = false;
  const instances = slice.instances.map((instance) => {
    const statement = bySerial.get(instance.serial);
    if (!statement || instance.runner !== runner || !holdsCapacity(instance)) return instance;
    const next = restate(following(draft.state, instance, statement.host), statement);
    changed ||= next.phase !== instance.phase || canonical(next) !== canonical(instance);
    if (isWanted(instance) && statement.state !== 'running') {
      if (next.startedAt === undefined) unstarted.push({ instance, statement });
      else expired ||= !statement.exited;
    }
    return next;
  });
  if (!changed) return;

  let next: SliceRecord = { ...slice, instances };
  const [first] = unstarted;
  if (first) {
    const { code = 'not-started', message = 'it never started' } = first.statement.reason ?? {};
    const failed = unstarted.map(({ instance }) => instance);
    next = retry(draft, next, failed, { code, message: `${first.instance.host} refused its ticket: ${message}` });
  }
  next = noteRunning(draft, next);
  // The site's clock reached the lease's end before a cycle did. While other runners have yet to answer, they decide whether it ran.
  const missedRenewal = draft.now + CLOCK_MARGIN_MS < (slice.lease?.endsAt ?? 0);
  if (expired && next.phase === 'Running')
    next = end(draft, next, missedRenewal ? RENEWED_TOO_LATE : whyLeaseEnded(next));
  save(draft, next);
}

/** Takes in what a runner says of its instances. What it says of any others is ignored. */
export function takeReport(draft: Draft, runner: string, report: Report): void {
  for (const [uid, statements] of groupBy(report.statements, (statement) => statement.uid)) {
    const slice = draft.state.slices.get(uid);
    if (slice) takeStatements(draft, slice, runner, statements);
  }
}
