import type { Checked } from '../core/delegation/chain.ts';
import { keyFrom } from '../core/delegation/keys.ts';
import { prove, readChain, split, type Wish } from '../core/delegation/split.ts';
import type { PartsStatus } from '../model/api.ts';
import { randomId } from '../model/clock.ts';
import type { Link, PrivateJwk, ProofClaims, Start } from '../model/delegation.ts';
import { SECOND } from '../model/quantity.ts';
import { ApiError, type Connection } from './connection.ts';

export { publicOf, thumbprintOf } from '../core/delegation/keys.ts';

/** What the server would refuse is thrown as the server would throw it. */
function granted<T>(checked: Checked<T>): T {
  if (!checked.refusal) return checked;
  const { code, message } = checked.refusal;
  throw new ApiError({ status: 403, code, detail: message });
}

export const newKey = (): PrivateJwk => keyFrom(crypto.getRandomValues(new Uint8Array(48)));

/** Who held what, from the root down. It needs no server, and so does not check the root's signature. */
export const readTicket = (ticket: string): { project: string; slice: string; links: Link[] } =>
  granted(readChain(ticket.trim()));

/** Cuts a part from a ticket that `key` holds, with no server. The result is the whole ticket for the next holder. */
export const splitTicket = async (ticket: string, key: PrivateJwk, wish: Wish, id = randomId()): Promise<string> =>
  granted(await split(ticket.trim(), key, wish, id)).chain;

/** What the holder of a ticket asks of the server. It needs no token, and the key only signs. */
export class Parts {
  constructor(private readonly connection: Connection) {}

  redeem(ticket: string, key: PrivateJwk, start: Start = {}): Promise<{ endsAt: string }> {
    return this.#present(ticket.trim(), key, { ...start, action: 'redeem' });
  }

  /** This part and those cut from it, as far as they have been redeemed. */
  status(ticket: string, key: PrivateJwk): Promise<PartsStatus> {
    return this.#present(ticket.trim(), key, { action: 'status' });
  }

  async #present<T>(ticket: string, key: PrivateJwk, asked: Omit<ProofClaims, 'part' | 'iat'>): Promise<T> {
    const iat = Math.floor(this.connection.clock.now() / SECOND);
    const { proof } = granted(await prove(ticket, key, { ...asked, iat }));
    return this.connection.call({ method: 'POST', path: `/v1/parts/${asked.action}`, body: { ticket, proof } });
  }
}
