import { MOST_PROBLEMS, type Path, type Problem } from '../../model/problems.ts';
import { isMap, mapValues } from '../../model/records.ts';
import { evaluate, Missing, type Scope, together } from './evaluate.ts';
import { ExpressionError, textOf } from './functions.ts';
import type { Piece } from './syntax.ts';

/** A value with its expressions filled in. Each part that could not be is a `Missing`. */
export class Filling {
  readonly value: unknown;
  readonly problems: Problem[] = [];
  readonly #awaited = new Set<string>();

  constructor(
    template: unknown,
    path: Path,
    private readonly texts: ReadonlyMap<string, readonly Piece[]>,
    private readonly scope: Scope,
  ) {
    this.value = this.#fill(template, path);
  }

  get waitingFor(): string[] {
    return [...this.#awaited];
  }

  #fill(value: unknown, path: Path): unknown {
    if (typeof value === 'string') return this.#text(value, path, true);
    if (Array.isArray(value)) return value.map((item, i) => this.#fill(item, [...path, i]));
    return isMap(value) ? this.#map(value, path) : value;
  }

  #map(map: Record<string, unknown>, path: Path): Record<string, unknown> {
    const filled = new Map<string, unknown>();
    for (const [written, inner] of Object.entries(map)) {
      const at = [...path, written];
      const value = this.#fill(inner, at);
      const key = this.#text(written, at, false);
      const without = ({ waitingFor, fault }: Missing): Missing => new Missing(waitingFor, fault, asWritten(value));
      if (key instanceof Missing) filled.set(String(key.written), without(key));
      else if (key !== '__proto__' && !filled.has(String(key))) filled.set(String(key), value);
      else filled.set(written, without(this.#note(new Missing([], `gives the key "${key}", which is taken`), at)));
    }
    return Object.fromEntries(filled);
  }

  /** An expression that stands alone keeps its type, except in a key. */
  #text(text: string, path: Path, keepsType: boolean): unknown {
    const pieces = this.texts.get(text);
    if (!pieces) return text;
    const isAlone = keepsType && pieces.length === 1;
    const missing: Missing[] = [];
    const parts = pieces.map((piece) => {
      if (typeof piece === 'string') return piece;
      const value = this.#evaluate(piece, isAlone);
      if (!(value instanceof Missing)) return value;
      missing.push(this.#note(value, path));
      return piece.written;
    });
    if (missing.length === 0) return isAlone ? parts[0] : parts.join('');
    const { waitingFor, fault } = together(missing);
    return new Missing(waitingFor, fault, parts.join(''));
  }

  #evaluate({ expression, written }: Exclude<Piece, string>, keepsType: boolean): unknown {
    try {
      const value = evaluate(expression, this.scope);
      return keepsType || value instanceof Missing ? value : textOf(value);
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      return new Missing([], `in ${written.slice(0, 80)}: ${error.message}`);
    }
  }

  #note(missing: Missing, path: Path): Missing {
    for (const reference of missing.waitingFor) this.#awaited.add(reference);
    if (missing.fault && this.problems.length < MOST_PROBLEMS) this.problems.push({ path, message: missing.fault });
    return missing;
  }
}

export function asWritten(value: unknown): unknown {
  if (value instanceof Missing) return value.written;
  if (Array.isArray(value)) return value.map(asWritten);
  return isMap(value) ? mapValues(value, asWritten) : value;
}

/** Leaves out what is missing, and the maps and lists that this empties. */
export function withoutMissing(value: unknown): unknown {
  if (value instanceof Missing) return undefined;
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, withoutMissing(inner)] as const);
  const kept = entries.filter(([, inner]) => inner !== undefined);
  if (kept.length === 0 && entries.length > 0) return undefined;
  return Array.isArray(value) ? kept.map(([, inner]) => inner) : Object.fromEntries(kept);
}
