import { rootOf } from '../../core/delegation/chain.ts';
import type { Command } from '../../core/scheduler/inputs.ts';
import { causeOf } from '../../core/scheduler/queue/explain.ts';
import { formatEnd } from '../../core/tickets/status.ts';
import { whyExpired, whyNotFor } from '../../core/tickets/validity.ts';
import type { ApiResponse, Explanation } from '../../model/api.ts';
import { redeemRequest, renewRequest } from '../../model/api.ts';
import type { Verdict } from '../../model/ledger.ts';
import type { Reason } from '../../model/problems.ts';
import { DAY, parseTime } from '../../model/quantity.ts';
import { must } from '../../model/records.ts';
import { mayActFor } from '../access/rights.ts';
import { bodyOf, type Call, Denied, forbidden, type OpenCall, ok, okUnless } from '../api/call.ts';
import { type DocumentItem, isPending, sliceIsOver } from '../documents/items.ts';
import { findDocument, sliceStatus } from '../documents/read.ts';
import type { Due, Key, Services } from '../ports.ts';
import { dueFor, expiring, IS_NEW, sendHint, sha256, waitBriefly } from '../storage/items.ts';
import { type Packed, pack, unpack } from '../storage/packed.ts';
import type { Question, Reply, Topic } from './questions.ts';

/** A request that only `placement` can answer, stored under the caller's idempotency key. */
export interface CommandItem extends Key, Due {
  /** A `Command` or a `Question`. */
  command: Packed;
  answer?: Packed;
}

/** Gives a command its one answer, which is kept for a day for callers that ask again. */
export async function answerCommand(services: Services, key: Key, value: unknown): Promise<void> {
  const answer = await pack(services, value, { table: 'documents', ...key });
  const changes = { answer, ...expiring(services.clock.now() + DAY) };
  await services.store.update<CommandItem>('documents', key, changes, { pk: key.pk, answer: undefined });
}

/** Stores a command once for each `requestId`, and returns where its answer will be. */
export async function submit(
  services: Services,
  requestId: string,
  pool: string,
  command: Command | Question,
): Promise<Key> {
  const { store, clock } = services;
  const key = { pk: `command#${sha256(requestId + JSON.stringify(command))}`, sk: pool };
  const item = { ...key, command: await pack(services, command, { table: 'documents', ...key }) };
  if (await store.put<CommandItem>('documents', { ...item, ...dueFor('placement', pool, clock.now()) }, IS_NEW)) {
    await sendHint(services, 'placement', { pool, inputs: [{ source: 'command', ...key }] });
  }
  return key;
}

/** Submits a command, and waits briefly. Nothing, where there is no answer yet. */
export async function ask<T>(
  { services, requestId }: OpenCall,
  pool: string,
  command: Command | Question,
): Promise<T | undefined> {
  const { store } = services;
  const key = await submit(services, requestId, pool, command);
  const stored = await waitBriefly(
    services,
    () => store.get<CommandItem>('documents', key),
    (found) => found?.answer !== undefined,
  );
  return stored?.answer && unpack<T>(store, stored.answer);
}

/** Puts a question to a pool, and answers the caller with what the pool says. */
export async function relay<T extends Topic>(
  call: OpenCall,
  pool: string,
  question: Question<T>,
): Promise<ApiResponse> {
  const reply = await ask<Reply<T>>(call, pool, question as Question);
  if (reply?.fault !== undefined) throw new Denied(409, 'internal-error', `the pool could not answer: ${reply.fault}`);
  return okUnless(!reply, reply?.answer ?? {});
}

export function leaseAnswer(verdict: Verdict | undefined): ApiResponse {
  if (verdict?.refusal) throw new Denied(409, verdict.refusal.code, verdict.refusal.message);
  return okUnless(!verdict, { endsAt: formatEnd(verdict?.endsAt) });
}

export async function findOwnSlice(call: Call): Promise<DocumentItem> {
  const item = await findDocument(call, 'Slice');
  if (!mayActFor(call.principal, item.owner))
    throw forbidden(`slice ${item.project}/${item.name} belongs to ${item.owner}`);
  return item;
}

export async function renewSlice(call: Call): Promise<ApiResponse> {
  const durationMs = parseTime(bodyOf(call, renewRequest).duration);
  const { pool, uid } = await findOwnSlice(call);
  return leaseAnswer(await ask<Verdict>(call, must(pool, 'pool'), { action: 'renew', uid, durationMs }));
}

export const ticketRefused = ({ code, message }: Reason): Denied =>
  new Denied(403, code, `the ticket was refused: ${message}`);

/** The ticket is the credential. */
export async function redeemTicket(call: OpenCall): Promise<ApiResponse> {
  const { keys, clock } = call.services;
  const { ticket, host } = bodyOf(call, redeemRequest);
  // Mail and terminals break long lines.
  const { claims, refusal } = await keys.verify(rootOf(ticket.replace(/\s/g, '')));
  if (refusal) throw ticketRefused(refusal);
  const fault = whyNotFor(claims, host) ?? whyExpired(claims, clock.now());
  if (fault) throw ticketRefused(fault);
  return leaseAnswer(
    await ask<Verdict>(call, claims.pool, {
      action: 'redeem',
      uid: claims.uid,
      attempt: claims.attempt,
      owner: claims.sub,
    }),
  );
}

export async function explainSlice(call: Call): Promise<ApiResponse> {
  const item = await findDocument(call, 'Slice');
  const isKnown = !sliceIsOver(item) && !(isPending(item) && item.action === 'create');
  const reply = isKnown
    ? await ask<Reply<'explain'>>(call, must(item.pool, 'pool'), { action: 'explain', uid: item.uid })
    : {};
  if (!reply) return okUnless(true, {});
  // Where the pool has no answer, the slice's status is better than none.
  const { phase, reason, simulated } = await sliceStatus(call.services.store, item);
  const cause = phase === 'Rejected' ? causeOf(reason) : undefined;
  return ok({ phase, reason, simulated, cause, ...reply.answer } satisfies Explanation);
}
