import { dependencyOrder } from '../../model/documents.ts';
import type { Change, SliceRecord, Verdict } from '../../model/ledger.ts';
import type { Reason } from '../../model/problems.ts';
import { messageOf } from '../../model/records.ts';
import { type Context, Draft } from '../pool/draft.ts';
import type { PoolState } from '../pool/state.ts';
import { takeCommand } from './commands.ts';
import type { DocumentInput, Input } from './inputs.ts';
import { DEADLINES_PER_CYCLE, type Sighting, takeDeadline } from './leases/deadlines.ts';
import { alignParts } from './leases/delegation.ts';
import { takeSlice } from './leases/intake.ts';
import { end, save } from './leases/lifecycle.ts';
import { giveNotice } from './leases/notice.ts';
import { noteReasons } from './queue/causes.ts';
import { rejectDrained } from './queue/drain.ts';
import { schedule } from './queue/schedule.ts';
import { takeRunner } from './sites/runners.ts';
import { takeProject, takeTopology } from './sites/setup.ts';

/** About 3 MB before compression, or 1,000 slices. The last step may pass it by one slice. */
const WEIGHT_PER_CYCLE = 30_000;

export interface CycleRequest extends Context {
  inputs: readonly Input[];
  sightings: ReadonlyMap<string, Sighting>;
  hasTime(): boolean;
}

export interface CycleResult {
  changes: Change[];
  /** One for each input that was consumed. The others are left for the next cycle. */
  verdicts: Map<Input, Verdict>;
  nextDeadline: number | undefined;
  /** What was thrown by the steps that were set aside. */
  faults: unknown[];
}

function takeDocument(draft: Draft, input: DocumentInput): Reason | undefined {
  const { document } = input;
  const keep = <T>(spec: T): T | undefined => (input.action === 'delete' ? undefined : spec);
  switch (document.kind) {
    case 'Topology':
      return takeTopology(draft, keep(document.spec));
    case 'Policy':
      draft.put({ type: 'policy', spec: keep(document.spec) });
      return undefined;
    case 'Project':
      return takeProject(draft, document.metadata.name, keep(document.spec));
    case 'Slice':
      return takeSlice(draft, { ...input, document });
  }
}

function take(draft: Draft, input: Input): Verdict {
  if (input.type === 'command') return takeCommand(draft, input.command);
  if (input.type === 'document') return { refusal: takeDocument(draft, input) };
  takeRunner(draft, input);
  return {};
}

/** The queued slices whose reason may be out of date: those just taken in and, after a change of set-up, the head of each line. */
function unexplained(draft: Draft): string[] {
  const { queue } = draft.state;
  const changes = draft.changes();
  const fresh = changes.flatMap((change) =>
    change.type === 'slice' && change.slice.reason.code === 'submitted' ? [change.slice.uid] : [],
  );
  if (changes.every(({ type }) => type === 'slice' || type === 'account')) return fresh;
  return [...fresh, ...[...queue.lines].flatMap(({ byAge }) => byAge.front()?.uid ?? [])];
}

/** One serial decision about a pool. It leaves `state` as it found it: only a committed entry may advance that. */
export function runCycle(state: PoolState, request: CycleRequest): CycleResult {
  return Draft.over(state, request, (draft) => {
    const verdicts = new Map<Input, Verdict>();
    const faults: unknown[] = [];
    const hasBudget = (): boolean => draft.weight === 0 || (draft.weight < WEIGHT_PER_CYCLE && request.hasTime());
    const noteFault = (error: unknown): Reason => {
      faults.push(error);
      return { code: 'internal-error', message: `set aside after an internal error: ${messageOf(error)}` };
    };
    const setAside = (slice: SliceRecord, error: unknown): void => {
      save(
        draft,
        end(draft, { ...slice, lease: slice.lease && { ...slice.lease, checkAt: undefined } }, noteFault(error)),
      );
    };
    const consume = (inputs: readonly Input[]): void => {
      for (const input of inputs) {
        if (hasBudget())
          verdicts.set(
            input,
            draft.guard(
              () => take(draft, input),
              (error) => ({ refusal: noteFault(error) }),
            ),
          );
      }
    };

    // 1. What the runners say, so that finished work frees its room first.
    consume(request.inputs.filter(({ type }) => type === 'runner'));
    // 2. Leases that have run out, and tickets that were never fetched.
    for (const uid of state.dueSlices(draft.now, DEADLINES_PER_CYCLE)) {
      const slice = state.slices.get(uid);
      if (slice && hasBudget())
        draft.guard(
          () => takeDeadline(draft, slice, request.sightings),
          (error) => setAside(slice, error),
        );
    }
    alignParts(draft);
    // 3. Documents, each after those that it may depend on, and then commands.
    const documents = request.inputs.filter((input) => input.type === 'document');
    consume(documents.sort((a, b) => dependencyOrder(a.document, b.document) || a.createdAt - b.createdAt));
    consume(request.inputs.filter(({ type }) => type === 'command'));
    // 4. The queue.
    const drained = rejectDrained(draft, hasBudget);
    let finished = true;
    draft.guard<unknown>(() => {
      finished = schedule(draft, { hasBudget, hasTime: request.hasTime, setAside });
    }, noteFault);
    alignParts(draft);
    // 5. Notice to the best-effort slices whose room was given away. A fault here must fail the cycle.
    if (draft.weight > 0) giveNotice(draft);
    if (finished) draft.guard<unknown>(() => noteReasons(draft, unexplained(draft), request.hasTime), noteFault);

    const more = !drained || !finished || verdicts.size < request.inputs.length;
    return { changes: draft.changes(), verdicts, nextDeadline: more ? draft.now : state.nextDeadline, faults };
  });
}
