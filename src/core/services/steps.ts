import type { ComponentStatus } from '../../model/lifecycle.ts';
import type { Reason } from '../../model/problems.ts';
import { formatInstant } from '../../model/quantity.ts';
import { healthOf } from './health.ts';
import { exists, type Found, hasLanded, idOf, inFlightUntil, type Made, retryAt, type Target } from './made.ts';

/** What a service wants of one component now: a document, or nothing new until values come or a fault is mended. */
export interface Wish {
  component: string;
  needs: string[];
  wants?: { target: Target; digest: string };
  waitingFor?: string[];
  fault?: Reason;
}

export interface Steps {
  /** The record, less what is gone for good. */
  made: Made[];
  /** The components whose documents are to be written. */
  apply: string[];
  remove: Target[];
  components: Record<string, ComponentStatus>;
  /** When to look again, though nothing has changed. */
  wakeAt: number[];
}

type Find = (target: Target) => Found;

interface Verdict {
  status: ComponentStatus;
  step?: 'apply' | 'remove';
  wakeAt?: number;
}

const APPLYING: Verdict = { status: { phase: 'Starting' }, step: 'apply' };

/** Why a stored document is not the one that was tried. */
function whyAmiss({ tried }: Made, found: Found): Reason | undefined {
  if (tried.refusal) return tried.refusal;
  if (found.state === 'absent' || found.digest === tried.stored) return undefined;
  return found.refusal ?? (found.state === 'live' ? { code: 'edited', message: 'it was changed by hand' } : undefined);
}

function judge({ wants, waitingFor, fault }: Wish, made: Made | undefined, find: Find, now: number): Verdict {
  if (fault) return { status: { phase: 'Failed', reason: fault } };
  const found = made && find(made.target);
  if (!wants)
    return { status: { ...(found && found.state !== 'absent' ? healthOf(found) : { phase: 'Waiting' }), waitingFor } };
  if (!made || !found) return APPLYING;
  if (found.state === 'pending' || found.state === 'leaving') return { status: healthOf(found) };
  if (made.write?.byRestore && inFlightUntil(made, found, now)) return { status: APPLYING.status };
  const { tried } = made;
  if (tried.document !== wants.digest) return APPLYING;

  const isLost = !tried.refusal && made.write?.at === tried.at && !hasLanded(made, found);
  const amiss = whyAmiss(made, found);
  const health = isLost ? APPLYING.status : amiss ? { phase: 'Failed' as const, reason: amiss } : healthOf(found);
  if (!isLost && health.phase !== 'Failed') return { status: health };
  const at = retryAt(tried);
  if (now < at) return { status: { ...health, retryAt: formatInstant(at) }, wakeAt: at };
  // A slice that has failed in part, or cannot change as asked, has to go before it can be made again.
  const isInTheWay = !isLost && exists(found) && (!amiss || amiss.code === 'fixed-by-grant');
  return { status: health, step: isInTheWay ? 'remove' : 'apply' };
}

/** Ends what is no longer wanted, each before what it needs. */
function retire(unwanted: readonly Made[], find: Find, now: number, steps: Steps): void {
  const left = unwanted.filter((each) => exists(find(each.target)) || inFlightUntil(each, find(each.target), now));
  const dependentOf = (made: Made): Made | undefined => left.find(({ needs }) => needs.includes(made.component));
  // Components from different generations of the spec may need each other.
  const isKnot = left.every(dependentOf);
  for (const made of left) {
    const { component, target } = made;
    const dependent = isKnot ? undefined : dependentOf(made);
    if (!dependent && find(target).state === 'live') steps.remove.push(target);
    steps.made.push(made);
    const reason = dependent && { code: 'still-needed', message: `${dependent.component} ends first` };
    if (!Object.hasOwn(steps.components, component))
      steps.components[component] = { phase: 'Ending', kind: target.kind, name: target.name, reason };
  }
}

/** Compares what a service wants with what it has made and what is there. With no wishes, this tears it down. */
export function stepsFor(wishes: readonly Wish[], record: readonly Made[], find: Find, now: number): Steps {
  const steps: Steps = { made: [], apply: [], remove: [], components: {}, wakeAt: [] };
  const rest = new Map(record.map((made) => [idOf(made.target), made]));
  const take = (id: string): Made | undefined => {
    const made = rest.get(id);
    rest.delete(id);
    return made;
  };
  // A document goes to whichever component names it now. One that cannot say keeps what it had.
  const named = wishes.map(({ wants }) => wants && take(idOf(wants.target)));
  for (const [i, wish] of wishes.entries()) {
    const { component, needs, wants } = wish;
    const earlier = wants ? undefined : [...rest.values()].find((each) => each.component === component);
    const made = earlier ? take(idOf(earlier.target)) : named[i];
    const { status, step, wakeAt } = judge(wish, made, find, now);
    const target = wants?.target ?? made?.target;
    steps.components[component] = { ...status, kind: target?.kind, name: target?.name };
    if (made) steps.made.push({ ...made, component, needs });
    if (step === 'apply') steps.apply.push(component);
    if (step === 'remove' && target) steps.remove.push(target);
    if (wakeAt !== undefined) steps.wakeAt.push(wakeAt);
  }
  retire([...rest.values()], find, now, steps);
  steps.wakeAt.push(...steps.made.flatMap((made) => inFlightUntil(made, find(made.target), now) ?? []));
  return steps;
}
