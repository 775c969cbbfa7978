import type { SliceRecord } from '../../model/ledger.ts';
import type { Reason } from '../../model/problems.ts';
import { formatInstant } from '../../model/quantity.ts';
import { ensure } from '../../model/records.ts';
import type { Draft } from '../pool/draft.ts';
import { shapeOf } from '../pool/queue.ts';
import { endIfGranted, fitNow, whyWaiting } from './fit.ts';
import { whyPaused } from './gates.ts';
import { save } from './lifecycle.ts';
import type { Reservations } from './reservations.ts';
import { LEAST_TRIES } from './schedule.ts';
import { standingTurns, type Turns } from './turns.ts';

export const SUBMITTED: Reason = { code: 'submitted', message: 'waiting for its turn' };

/** Why slices wait, on a draft whose room does not change meanwhile. One diagnosis serves all of a shape. */
export class Causes {
  readonly #unfit = new Map<string, { reason?: Reason }>();
  #turns: Turns | undefined;

  constructor(private readonly draft: Draft) {}

  get diagnoses(): number {
    return this.#unfit.size;
  }

  of(slice: SliceRecord): Reason {
    const { draft } = this;
    const diagnose = (): { reason?: Reason } => (fitNow(draft, slice) ? {} : { reason: whyWaiting(draft, slice) });
    return (
      whyPaused(draft.state, slice.project) ??
      ensure(this.#unfit, shapeOf(slice), diagnose).reason ??
      this.#whyHeld(slice) ??
      SUBMITTED
    );
  }

  /** When room is reserved for a slice from, if it is. */
  reservedAt(slice: SliceRecord): number | undefined {
    return this.#reservations.binding(slice).find((each) => each.slice.uid === slice.uid)?.at;
  }

  get #reservations(): Reservations {
    this.#turns ??= standingTurns(this.draft);
    return this.#turns.reservations;
  }

  #whyHeld(slice: SliceRecord): Reason | undefined {
    const endsAt = endIfGranted(this.draft, slice, this.draft.now);
    const binding = this.#reservations
      .binding(slice)
      .filter((each) => each.slice.uid !== slice.uid && each.at < endsAt);
    if (binding.length === 0) return undefined;
    const from = formatInstant(Math.min(...binding.map(({ at }) => at)));
    const message = `there is room now, but from ${from} it is reserved for a slice ahead; a lease that ends by then can start`;
    return { code: 'held-for-reservation', message };
  }
}

/** Records why each of these slices is still queued, as far as time allows. */
export function noteReasons(draft: Draft, uids: Iterable<string>, hasTime: () => boolean): void {
  const causes = new Causes(draft);
  for (const uid of uids) {
    if (causes.diagnoses >= LEAST_TRIES && !hasTime()) return;
    const slice = draft.state.slices.get(uid);
    if (slice?.phase !== 'Queued') continue;
    const reason = causes.of(slice);
    if (reason.code !== slice.reason.code) save(draft, { ...slice, reason });
  }
}
