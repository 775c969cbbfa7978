import type { LoadBalancerSpec } from '../../model/kinds/template.ts';
import { endpoint, type Family, familyOf, isPort, normalAddress } from '../../model/network.ts';
import { cached } from '../../model/records.ts';
import {
  badReference,
  type Fault,
  isFault,
  type LookUp,
  MOST_EXPANDED,
  nestedReference,
  quoted,
  referenceIn,
  TOO_LARGE,
} from './values.ts';

// A load balancer as OVN reads it. What OVN would drop, or take for something else, is a fault here.

export interface Front {
  address: string;
  port?: number;
}

export interface Vip extends Front {
  /** As the template has it. */
  key: string;
  backends: string[];
}

/** An address or a port, or a whole list of backends, and the variable that gave it. */
interface Word {
  text: string;
  variable?: string;
}

const FAMILY_NAMES = { ipv4: 'IPv4', ipv6: 'IPv6' } as const;

interface Halves {
  address: string;
  port?: string;
  bracketed?: true;
}

/** `a`, `a:p`, `[a]:p`, or an IPv6 address alone. */
export function halves(text: string): Halves {
  if (text.startsWith('[')) {
    const [, address, port] = /^\[([^\]]*)\](?::(.*))?$/s.exec(text) ?? [];
    return address === undefined ? { address: text } : { address, port, bracketed: true };
  }
  const colon = text.indexOf(':');
  if (colon < 0 || colon !== text.lastIndexOf(':')) return { address: text };
  return { address: text.slice(0, colon), port: text.slice(colon + 1) };
}

/** One row of OVN's has one family, whatever the host. Only a VIP that is written out can imply IPv6. */
export const familyOfBalancer = cached(
  ({ addressFamily, vips }: LoadBalancerSpec): Family =>
    addressFamily ??
    Object.keys(vips)
      .map((key) => familyOf(halves(key.trim()).address))
      .find(Boolean) ??
    'ipv4',
);

function resolve(written: string, lookUp: LookUp): Word | Fault {
  if (!written.includes('^')) return { text: written };
  const variable = referenceIn(written);
  if (variable === undefined) return badReference(written);
  const value = lookUp(variable);
  if (isFault(value)) return value;
  return value.includes('^') ? nestedReference(variable) : { text: value.trim(), variable };
}

function faultIn({ variable }: Word, code: string, text: string, complaint: string): Fault {
  return { code, message: `${quoted(text)}${variable ? `, from ${variable},` : ''} ${complaint}`, variable };
}

/** The address and port of a VIP or a backend as written, each with its variable put in. */
function resolveHalves({ address, port }: Halves, lookUp: LookUp, code: string): [Word, number?] | Fault {
  const first = resolve(address, lookUp);
  if (isFault(first) || port === undefined) return isFault(first) ? first : [first];
  const second = resolve(port, lookUp);
  if (isFault(second)) return second;
  return isPort(second.text) ? [first, Number(second.text)] : faultIn(second, code, second.text, 'is not a port');
}

export function expandFront(key: string, spec: LoadBalancerSpec, lookUp: LookUp): Front | Fault {
  const written = halves(key.trim());
  const resolved = resolveHalves(written, lookUp, 'malformed-vip');
  if (isFault(resolved)) return resolved;
  const [word, port] = resolved;
  const [found, family] = [familyOf(word.text), familyOfBalancer(spec)];
  if (!found || (written.bracketed && found === 'ipv4')) {
    const hint = word.text.startsWith('[') ? "; a VIP's variable holds no brackets" : '';
    return faultIn(word, 'malformed-vip', word.text, `is not an IP address${hint}`);
  }
  if (found === family) return { address: normalAddress(word.text), port };
  const complaint = `is ${FAMILY_NAMES[found]}, and the load balancer is ${FAMILY_NAMES[family]}`;
  return faultIn(word, 'address-family', word.text, `${complaint}; it needs addressFamily: ${found}`);
}

function checkBackend(text: string, word: Word, front: Front): string | Fault {
  const { address, port, bracketed } = halves(text);
  const [found, family] = [familyOf(address), front.address.includes(':') ? 'ipv6' : 'ipv4'] as const;
  const lacksBrackets = !bracketed && (found === 'ipv6' || familyOf(text.replace(/:\d+$/, '')) === 'ipv6');
  if (lacksBrackets && family === 'ipv6' && front.port !== undefined)
    return faultIn(word, 'missing-brackets', text, 'needs brackets and a port, like [fd01::1]:80');
  if (!found || (bracketed && found === 'ipv4') || (port !== undefined && !isPort(port)))
    return faultIn(word, 'malformed-backend', text, 'is not an IP address with a port, like 10.1.0.1:80');
  if (found !== family)
    return faultIn(word, 'address-family', text, `is ${FAMILY_NAMES[found]}, and its VIP is ${FAMILY_NAMES[family]}`);
  if ((port === undefined) !== (front.port === undefined))
    return faultIn(word, 'malformed-backend', text, `must have ${port ? 'no port' : 'a port'}, as its VIP has`);
  return family === 'ipv4' ? text : endpoint(normalAddress(address), port === undefined ? undefined : Number(port));
}

/** One entry of the list as written, which a variable may turn into many. */
function resolveBackends(written: string, lookUp: LookUp): Word | Fault {
  if (!written.includes('^')) return { text: written };
  const parts = halves(written);
  const resolved = resolveHalves(parts, lookUp, 'malformed-backend');
  if (isFault(resolved)) return resolved;
  const [{ text, variable }, port] = resolved;
  return { text: `${parts.bracketed ? `[${text}]` : text}${port === undefined ? '' : `:${port}`}`, variable };
}

export function expandBackends(written: string, front: Front, lookUp: LookUp): string[] | Fault {
  const backends: string[] = [];
  let length = 0;
  /** OVN forgives a comma at the end of the list, and no other gap. */
  let gap: Word | undefined;
  for (const entry of written.match(/[^,\s]+/g) ?? []) {
    const word = resolveBackends(entry, lookUp);
    if (isFault(word)) return word;
    length += word.text.length;
    if (length > MOST_EXPANDED) return TOO_LARGE;
    for (const text of word.text.replace(/\s+/g, ' ').split(/ ?, ?| /)) {
      if (gap) return faultIn(gap, 'empty-backend', gap.text, 'leaves a gap in the list of backends');
      const backend = text === '' ? undefined : checkBackend(text, word, front);
      if (isFault(backend)) return backend;
      if (backend === undefined) gap = word;
      else backends.push(backend);
    }
  }
  return backends;
}
