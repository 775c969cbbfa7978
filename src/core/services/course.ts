import type { Scaling, ServiceSpec } from '../../model/kinds/service.ts';
import type { ComponentStatus, Lifecycle } from '../../model/lifecycle.ts';
import { canonical, own } from '../../model/records.ts';
import { idOf } from './made.ts';
import { isWell, type Standing } from './phase.ts';
import { loadOf, rescale, type Scale } from './scaling.ts';
import type { Steps, Wish } from './steps.ts';

// Which version of a service each component runs, and at what size.

export interface Version {
  spec: ServiceSpec;
  overrides?: Record<string, unknown>;
}

/** What a service remembers of its scaling and its upgrades. */
export interface Course {
  scale?: Scale;
  /** Only with `upgrade`: the last version under which all was well. */
  good?: Version;
  /** The components that have gone over to the version that is asked for. */
  reached?: string[];
  failed?: { version: Version; cause: string };
}

/** What one version wants. */
export interface Intent {
  wishes: Wish[];
  documents: Map<string, unknown>;
  scaling?: Scaling;
}

export interface Means<I extends Intent> {
  intend(version: Version, replicas: number | undefined): I;
  judge(wishes: readonly Wish[]): Steps;
}

export interface Steered<I extends Intent> {
  intent: I;
  steps: Steps;
  course: Course;
  /** In place of what its components imply. */
  standing?: Standing;
  shown?: Pick<Lifecycle, 'upgrade' | 'scale'>;
}

/** The reasons of a component that speak against the version which it has gone over to. */
const DAMNING = new Set(['rolled-back', 'invalid', 'instance-failed', 'attempts-exhausted']);

/** Scaling is no upgrade, and a rollback does not undo it. */
function withoutReplicas({
  spec: { replicas: _, ...spec },
  overrides: { replicas: __, ...overrides } = {},
}: Version): Version {
  return { spec, overrides };
}

const isSame = (a: Version | undefined, b: Version): boolean => canonical(a) === canonical(b);
const allWell = ({ components }: Steps): boolean => Object.values(components).every(isWell);

/** The new wishes of the components that were reached, and the old ones of the others. So values flow to both. */
function mixed<I extends Intent>(fresh: I, old: I, reached: ReadonlySet<string>): I {
  const ahead = fresh.wishes.filter(({ component }) => reached.has(component));
  const taken = new Set(ahead.flatMap(({ wants }) => (wants ? [idOf(wants.target)] : [])));
  const behind = old.wishes.filter(
    ({ component, wants }) => !reached.has(component) && !(wants && taken.has(idOf(wants.target))),
  );
  const from = ({ documents }: I, wishes: Wish[]) =>
    wishes.map(({ component }) => [component, documents.get(component)] as const);
  return { ...old, wishes: [...ahead, ...behind], documents: new Map([...from(fresh, ahead), ...from(old, behind)]) };
}

/** Takes over each component whose dependencies have gone over, and are well. */
function advance<I extends Intent>(fresh: I, old: I, already: readonly string[], judge: Means<I>['judge']) {
  const reached = new Set(already);
  for (;;) {
    const intent = mixed(fresh, old, reached);
    const steps = judge(intent.wishes);
    const hasPassed = (name: string): boolean =>
      reached.has(name) && isWell(own(steps.components, name) ?? { phase: 'Waiting' });
    const next = fresh.wishes.filter(({ component, needs }) => !reached.has(component) && needs.every(hasPassed));
    if (next.length === 0)
      return { intent, steps, reached, isDone: fresh.wishes.every(({ component }) => hasPassed(component)) };
    for (const { component } of next) reached.add(component);
  }
}

const isDamning = ({ reason, waitingFor }: ComponentStatus): boolean => !waitingFor && DAMNING.has(reason?.code ?? '');

function choose<I extends Intent>(
  version: Version,
  before: Course,
  intend: (version: Version) => I,
  judge: Means<I>['judge'],
): Steered<I> {
  const { good, failed } = before;
  const running = (intent: I) => ({ intent, steps: judge(intent.wishes) });
  if (!version.spec.upgrade || !good || isSame(good, version)) {
    const { intent, steps } = running(intend(version));
    return { intent, steps, course: { good: version.spec.upgrade && (allWell(steps) ? version : good) } };
  }
  if (failed && isSame(failed.version, version)) {
    const { intent, steps } = running(intend(good));
    const phase = allWell(steps) ? 'RolledBack' : 'RollingBack';
    const reason = { code: 'rolled-back', message: `it goes on with its earlier spec, since ${failed.cause}` };
    const shown = { upgrade: { phase, cause: failed.cause } } as const;
    return { intent, steps, course: { good, failed }, standing: { phase: 'Degraded', reason }, shown };
  }
  const fresh = intend(version);
  const { intent, steps, reached, isDone } = advance(fresh, intend(good), before.reached ?? [], judge);
  if (isDone) return { ...running(fresh), course: { good: version } };
  const culprit = Object.entries(steps.components).find(([name, status]) => reached.has(name) && isDamning(status));
  if (culprit) {
    const cause = `${culprit[0]} failed: ${culprit[1].reason?.message}`;
    return choose(version, { good, failed: { version, cause } }, intend, judge);
  }
  const waiting = fresh.wishes.flatMap(({ component }) => (reached.has(component) ? [] : [component]));
  return { intent, steps, course: { good, reached: [...reached] }, shown: { upgrade: { phase: 'Rolling', waiting } } };
}

/** Decides a service's size, and the version of each of its components, and then its steps. */
export function steer<I extends Intent>(
  asked: Version,
  before: Course,
  now: number,
  { intend, judge }: Means<I>,
): Steered<I> {
  const stated = own(asked.overrides, 'replicas') ?? asked.spec.replicas;
  const replicas = stated === undefined ? undefined : Number(stated);
  const at = (size: number | undefined) =>
    choose(withoutReplicas(asked), before, (version) => intend(version, size), judge);
  const size = before.scale?.replicas ?? replicas;
  const steered = at(size);
  const { scaling } = steered.intent;
  if (!scaling) {
    // Bounds that have no value for the moment must not undo what it has grown to.
    if (asked.spec.autoscale) return { ...steered, course: { ...steered.course, scale: before.scale } };
    return size === replicas ? steered : at(replicas);
  }
  const { scale, wakeAt } = rescale(scaling, before.scale, replicas, now);
  const { steps, course, shown, ...rest } = scale.replicas === size ? steered : at(scale.replicas);
  return {
    ...rest,
    steps: { ...steps, wakeAt: wakeAt === undefined ? steps.wakeAt : [...steps.wakeAt, wakeAt] },
    course: { ...course, scale },
    shown: { ...shown, scale: { replicas: scale.replicas, load: loadOf(scaling) } },
  };
}
