import type { Amounts } from '../../model/quantity.ts';
import { ensure } from '../../model/records.ts';

/** The leaves below the smallest node that is remembered. */
const SMALLEST = 32;
const MOST_SHAPES = 256;

/**
 * The nodes of a room's index below which no host fits a shape of instance. The index cannot see that where cpu is free on
 * some hosts and memory on others, as it is all over the full part of a pool. A mark holds until room is freed below it.
 */
export class DeadEnds {
  #clock = 1;
  readonly #freedAt: Float64Array;
  readonly #foundAt = new Map<string, Float64Array>();

  constructor(leaves: number) {
    this.#freedAt = new Float64Array(Math.floor((2 * leaves) / SMALLEST));
  }

  free(leaf: number): void {
    this.#clock++;
    for (let node = Math.floor(leaf / SMALLEST); node > 0; node >>= 1) this.#freedAt[node] = this.#clock;
  }

  of(amounts: Amounts): { has(node: number): boolean; add(node: number): void } {
    if (this.#foundAt.size > MOST_SHAPES) this.#foundAt.clear();
    const foundAt = ensure(this.#foundAt, JSON.stringify(amounts), () => new Float64Array(this.#freedAt.length));
    return {
      has: (node) => node < foundAt.length && (foundAt[node] ?? 0) > (this.#freedAt[node] ?? 0),
      add: (node) => {
        if (node < foundAt.length) foundAt[node] = ++this.#clock;
      },
    };
  }
}
