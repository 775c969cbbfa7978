import { checkChain, excessOf, holdingsIn, lastOf, rootOf } from '../core/delegation/chain.ts';
import { draw } from '../core/delegation/draws.ts';
import { peekTickets, type Verifier } from '../core/tickets/jws.ts';
import type { Draw } from '../model/delegation.ts';
import type { Reason } from '../model/problems.ts';
import { SECOND } from '../model/quantity.ts';
import { must } from '../model/records.ts';
import type { TicketSet } from '../model/tickets.ts';

// A site does not take the control plane's word for a delegated part.

/** The tickets of a part are only as good as the root of their chain. */
export const withRoots =
  (verify: Verifier): Verifier =>
  async (jws) => {
    const set = await verify(jws);
    const root = set.claims?.chain && (await verify(rootOf(set.claims.chain.ticket)));
    return root?.refusal ? root : set;
  };

/** What a ticket set draws from the holders above it, given the draws of the leases that the site has now. */
export function admitChain(claims: TicketSet, known: () => Draw[], now: number): { draws?: Draw[]; refusal?: Reason } {
  if (claims.cnf)
    return { refusal: { code: 'proof-required', message: 'it is bound to a key, and comes without proof' } };
  if (!claims.chain) return {};
  const root = must(peekTickets(rootOf(claims.chain.ticket)), 'root');
  const checked = checkChain(root, claims.chain, 'redeem', now);
  if (checked.refusal) return checked;
  const excess =
    root.project === claims.project
      ? excessOf({ groups: holdingsIn(claims), endsAt: Math.round(claims.exp * SECOND) }, lastOf(checked.links))
      : `the use of project ${claims.project}`;
  if (excess) return { refusal: { code: 'widened', message: `it is for more than its part: ${excess}` } };
  return draw(checked.links, known());
}
