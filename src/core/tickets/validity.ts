import type { Reason } from '../../model/problems.ts';
import { formatInstant, SECOND } from '../../model/quantity.ts';
import type { TicketSet } from '../../model/tickets.ts';

// What anyone can tell from a ticket's claims, once its signature is known to be good.

export function whyExpired({ exp }: TicketSet, now: number): Reason | undefined {
  if (now < exp * SECOND) return undefined;
  return { code: 'ticket-expired', message: `it expired at ${formatInstant(exp * SECOND)}` };
}

export function whyTooLate({ exp, redeemBy }: TicketSet, now: number): Reason | undefined {
  const deadline = Math.min(exp, redeemBy) * SECOND;
  if (now < deadline) return undefined;
  return { code: 'ticket-expired', message: `it had to be redeemed by ${formatInstant(deadline)}, and has expired` };
}

/** Any host will do where none is named. */
export function whyNotFor({ tickets }: TicketSet, host: string | undefined): Reason | undefined {
  if (host === undefined || tickets.some((ticket) => ticket.host === host)) return undefined;
  const others = tickets.length > 1 ? ` and ${tickets.length - 1} more` : '';
  return { code: 'other-host', message: `it is for another host: ${tickets[0]?.host}${others}, not ${host}` };
}
