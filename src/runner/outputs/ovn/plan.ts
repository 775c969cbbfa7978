import { must } from '../../../model/records.ts';
import type { Wanted, WantedRow } from './tables.ts';

/** A VIP or a rule. A chassis installs nothing for it unless its gate, a variable in its text, is defined there. */
export interface Entry {
  template: string;
  /** The variables that it needs, with its shared gate. */
  needs: readonly string[];
  /** The gate that it shares with others, such as the variable for a VIP's address. */
  sharedGate: string;
  /** Its gate for as long as some chassis has the shared one, and must not have this entry. */
  ownGate: string;
}

/** What one chassis is to have. */
export interface Bindings {
  entries: Entry[];
  /** With shared gates only. */
  variables: Map<string, string>;
}

/** Nothing, for an entry that no chassis is to have. It is left out of the database. */
export type GateOf = (entry: Entry) => string | undefined;

function count<K>(counts: Map<K, number>, keys: Iterable<K>, step: number): void {
  for (const key of keys) {
    const total = (counts.get(key) ?? 0) + step;
    if (total === 0) counts.delete(key);
    else counts.set(key, total);
  }
}

/**
 * OVN has one row for all chassis, and each installs whatever its variables let it expand. Shared gates keep the
 * database at S + N; only an entry that some chassis must go without costs a variable on each of the others.
 */
export class Plan {
  readonly #bindings = new Map<string, Bindings>();
  /** On how many chassis each entry is, and each shared gate. */
  readonly #entries = new Map<Entry, number>();
  readonly #gates = new Map<string, number>();
  /** The entries that have their own gates. */
  #apart: ReadonlySet<Entry> = new Set();
  readonly #variables = new Map<string, ReadonlyMap<string, string>>();

  get chassis(): string[] {
    return [...this.#bindings.keys()];
  }

  /** With no bindings, the chassis is to have nothing. */
  set(chassis: string, bindings?: Bindings): void {
    this.#count(this.#bindings.get(chassis), -1);
    this.#count(bindings, 1);
    this.#variables.delete(chassis);
    if (bindings) this.#bindings.set(chassis, bindings);
    else this.#bindings.delete(chassis);
  }

  /** Replaces the entries of these templates alone. */
  amend(chassis: string, templates: ReadonlySet<string>, fresh: Bindings): void {
    const before = must(this.#bindings.get(chassis), `chassis ${chassis}`);
    const kept = before.entries.filter(({ template }) => !templates.has(template));
    const variables = new Map(fresh.variables);
    for (const { needs } of kept) for (const name of needs) variables.set(name, must(before.variables.get(name), name));
    this.set(chassis, { entries: kept.concat(fresh.entries), variables });
  }

  wanted(rowsWith: (gateOf: GateOf) => WantedRow[]): Wanted {
    const before = this.#apart;
    const apart = new Set(
      [...this.#entries].flatMap(([entry, chassis]) => (chassis === this.#gates.get(entry.sharedGate) ? [] : [entry])),
    );
    if (apart.size !== before.size || [...apart].some((entry) => !before.has(entry))) this.#variables.clear();
    this.#apart = apart;
    for (const [chassis, { variables, entries }] of this.#bindings) {
      if (this.#variables.has(chassis)) continue;
      const gates = entries
        .filter((entry) => apart.has(entry))
        .map(({ ownGate, sharedGate }) => [ownGate, must(variables.get(sharedGate), 'gate')] as const);
      this.#variables.set(chassis, gates.length > 0 ? new Map([...variables, ...gates]) : variables);
    }
    const gateOf: GateOf = (entry) =>
      apart.has(entry) ? entry.ownGate : this.#entries.has(entry) ? entry.sharedGate : undefined;
    return { rows: rowsWith(gateOf), variables: new Map(this.#variables) };
  }

  #count(bindings: Bindings | undefined, step: number): void {
    count(this.#entries, bindings?.entries ?? [], step);
    count(this.#gates, new Set(bindings?.entries.map(({ sharedGate }) => sharedGate)), step);
  }
}
