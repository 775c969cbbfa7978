import { checkChain, lastOf, rootOf } from '../../../src/core/delegation/chain.ts';
import { keyFrom, publicOf, signWith } from '../../../src/core/delegation/keys.ts';
import { prove, readChain, split } from '../../../src/core/delegation/split.ts';
import { peekTickets } from '../../../src/core/tickets/jws.ts';
import { ticketSetsOf } from '../../../src/core/tickets/ticket-sets.ts';
import { PART_TYPE } from '../../../src/model/delegation.ts';
import { Pool, project, slice, topology } from '../scheduler/pool.ts';

// People with keys, around a pool in virtual time. The root's signature is not the core's to check, and is left out.

const people = new Map();
let serial = 0;

export function person(name) {
  if (!people.has(name)) {
    const key = keyFrom(new TextEncoder().encode(name.padEnd(48, '.')));
    people.set(name, { key, holder: { name, key: publicOf(key) } });
  }
  return people.get(name);
}

export const unsigned = (claims) => `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.`;
export const linksOf = (chain) => readChain(chain).links;
const keyOf = (chain) => person(lastOf(linksOf(chain)).holder.name).key;

export function heldSlice({ depth, ...options } = {}) {
  const input = slice('s', { launch: 'manual', cpu: 8, ...options });
  input.document.spec.holder = { ...person('ana').holder, depth };
  return input;
}

export function attempt(chain, to, { cpu, ...wish } = {}) {
  const amounts = cpu && { cpu: cpu * 1000 };
  return split(chain, keyOf(chain), { to: person(to).holder, amounts, ...wish }, String(serial++));
}

export const give = async (...wish) => (await attempt(...wish)).chain;

/** A part as a holder's own program might sign it, with no check. */
export async function forge(chain, changes, key = keyOf(chain)) {
  const { id, groups, endsAt, depth } = lastOf(linksOf(chain));
  const next = { holder: 'eve', cnf: { jwk: person('eve').holder.key }, depth: Math.max(0, depth - 1) };
  const claims = { parent: id, jti: String(serial++), exp: endsAt / 1000, groups, ...next, ...changes };
  return `${chain}~${await signWith(key, PART_TYPE, claims)}`;
}

export async function presented(ticket, asked, key = keyOf(ticket)) {
  return { ticket, proof: (await prove(ticket, key, { action: 'redeem', iat: 0, ...asked })).proof };
}

export class Lender extends Pool {
  constructor(options, cpus = [8]) {
    super(topology(...cpus), project('p'));
    this.settle(heldSlice(options));
  }

  claims(uid = 's') {
    return ticketSetsOf('lab', this.slices[uid], this.context.now)[0];
  }

  root() {
    return unsigned(this.claims());
  }

  async command(ticket, start) {
    const [root, request] = [peekTickets(rootOf(ticket)), await presented(ticket, start)];
    const { links } = checkChain(root, request, 'redeem', 0);
    const { uid, attempt } = root;
    return { type: 'command', command: { action: 'redeem-part', uid, attempt, links, presented: request, ...start } };
  }

  /** The refusal, if any. */
  async redeem(ticket, start) {
    return this.settle(await this.command(ticket, start)).refusal;
  }

  parts() {
    return this.slices.s.delegated.parts.map(({ holders, phase }) => `${holders.at(-1).name} ${phase}`);
  }
}
