import type { Driver, Observation, Run } from '../../drivers/driver.ts';
import type { Session, SessionRequest } from '../../drivers/session.ts';
import type { Published } from '../../model/published.ts';
import { must } from '../../model/records.ts';
import type { PassCheck } from '../../model/shell.ts';
import { overlay } from '../overlay.ts';

/** The way into one run of an instance. */
export interface Door {
  run: Run;
  ports: Published['ports'];
  /** Aborts when those who came in must go: the run is over, it has a new owner, or a key was taken away. */
  shut: AbortController;
  exec(request: SessionRequest): Promise<Session>;
  admits(pass: string): Promise<boolean>;
}

export const keysOf = (run: Run): string[] => run.launch?.sshKeys ?? [];

const isSame = ({ run: before }: Door, after: Run): boolean =>
  before.number === after.number &&
  before.owner === after.owner &&
  keysOf(before).every((key) => keysOf(after).includes(key));

/** The instances that can be entered now, as their drivers last saw them. */
export class Doors {
  readonly #open = new Map<string, Door>();

  constructor(private readonly shell: Published['shell']) {}

  to(instance: string): Door | undefined {
    return this.#open.get(instance);
  }

  /** The same driver, whose running instances have a door and publish where it is. */
  around<D extends Driver>(driver: D, check: (pass: PassCheck) => Promise<unknown>): D {
    const exec = driver.exec?.bind(driver);
    if (!exec) return driver;
    const note = (run: Run, seen: Observation): Observation => {
      const known = this.#open.get(run.instance);
      const shut = known && seen.state === 'running' && isSame(known, run) ? known.shut : new AbortController();
      if (known && known.shut !== shut) known.shut.abort();
      this.#open.delete(run.instance);
      if (seen.state !== 'running') return seen;
      this.#open.set(run.instance, {
        run,
        ports: seen.ports,
        shut,
        exec: (request) => exec(run, request),
        admits: (pass) =>
          check({ instance: run.instance, pass }).then(
            () => true,
            () => false,
          ),
      });
      return { ...seen, shell: this.shell };
    };
    const observe: Driver['observe'] = async (runs) => {
      const seen = await driver.observe(runs);
      return runs.map((run, i) => note(run, must(seen[i], 'observation')));
    };
    return overlay(driver, { observe } as Partial<D>);
  }
}
