import { cached, ensure, own } from '../../model/records.ts';
import type { Kind } from '../zones/kinds.ts';
import { countLeading } from '../zones/sorted.ts';
import type { Host } from '../zones/tree.ts';

/** By a label's key, the numbers of the hosts that have each value. A key is indexed when a slice first asks for it. */
const indexOf = cached((_kind: Kind) => new Map<string, Map<string, number[]>>());

function numbersByValue({ hosts }: Kind, key: string): Map<string, number[]> {
  const byValue = new Map<string, number[]>();
  for (const { labels, from } of hosts) {
    const value = own(labels, key);
    if (value !== undefined) ensure(byValue, value, () => []).push(from);
  }
  return byValue;
}

/** No host of `kind` that is numbered from `host` up to this has all the labels. */
export function nextLabelled(kind: Kind, host: Host, labels: Readonly<Record<string, string>> = {}): number {
  let next = host.from;
  for (const [key, value] of Object.entries(labels)) {
    const numbers = ensure(indexOf(kind), key, () => numbersByValue(kind, key)).get(value) ?? [];
    const from = next;
    next = numbers[countLeading(numbers, (number) => number < from)] ?? Number.POSITIVE_INFINITY;
  }
  return next;
}
