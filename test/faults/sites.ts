import { Client } from '../../src/client/client.ts';
import { ApiError, Unreachable } from '../../src/client/connection.ts';
import { Runner } from '../../src/runner/runner.ts';
import { behindBackend } from './backends.ts';
import { Injected, keys } from './cloud.ts';
import { checkGpus, listGpus } from './gpus.ts';
import { choosePolicy } from './local-policies.ts';
import { expectNoSecret, guarded } from './secrets.ts';
import { BROKEN } from './upgrades.ts';
import { Process } from './world.ts';

/** The processes that one runner's driver has really started. They outlive the runner. */
class Machine {
  runs = new Map();

  constructor(world, checker, skewMs) {
    Object.assign(this, { world, checker, skewMs });
  }

  #find = ({ instance, number }) => this.runs.get(`${instance}/${number}`);

  start(run) {
    const { world } = this;
    if (this.#find(run)) return;
    checkGpus(world, run, [...this.runs.values()]);
    const real = { ...run, state: 'running', deaf: world.chance(0.2) };
    this.runs.set(`${run.instance}/${run.number}`, real);
    this.checker.started(real);
    if (world.stormy && world.chance(0.3))
      world.after(world.between(0, 20_000), () => this.#exit(real, world.pick([0, 0, 1])));
    if (run.launch?.parameters.TAG?.startsWith(BROKEN)) world.after(200, () => this.#exit(real, 1));
    this.extend(run);
  }

  /** The driver's own guard, for when no runner is there. */
  extend(run) {
    const real = this.#find(run);
    if (real?.state !== 'running') return;
    if (real.guard) real.guard.run = undefined;
    real.guard = this.world.after(run.endsAt - this.skewMs + run.graceMs + 2000 - this.world.now, () =>
      this.#exit(real, undefined),
    );
  }

  tell(run, { until }) {
    const real = this.#find(run);
    if (real?.state !== 'running') return;
    real.activeUntil = until && until - this.skewMs;
    this.checker.told(real);
  }

  observe(runs) {
    return runs.map((run) => {
      const { state = 'absent', exitCode, at, outputs } = this.#find(run) ?? {};
      return { state, exitCode, at, outputs };
    });
  }

  stop(run, force) {
    const real = this.#find(run);
    if (!real && force) this.runs.set(`${run.instance}/${run.number}`, { ...run, state: 'absent' });
    if (real && force) this.#exit(real, undefined);
    else if (real && !real.deaf) this.world.after(this.world.between(0, 500), () => this.#exit(real, 143));
  }

  /** A real driver remembers old runs for a while, which would hide a ticket that is redeemed again. */
  forget(instance) {
    for (const [id, real] of this.runs)
      if (real.instance === instance && real.state !== 'running') this.runs.delete(id);
  }

  #exit(real, exitCode) {
    if (real.state !== 'running') return;
    Object.assign(real, { state: 'exited', exitCode, at: this.world.now + this.skewMs });
    this.checker.exited(real);
  }
}

/** An output that keeps the hosts' files in `site.files`. Like a real one, it sees only the hosts said to have changed. */
function filesIn(site) {
  const held = new Map();
  return {
    serve: async () => {},
    isBehindOn: () => false,
    async take({ hosts, changed }) {
      for await (const [{ address, only }, expansions] of changed((host) => host.files)) {
        const kept = only ? held.get(address).filter(({ template }) => !only.has(template.id)) : [];
        held.set(address, kept.concat(expansions.filter(({ file }) => file)));
      }
      const contentsOf = (address) => held.get(address).map(({ file }) => [file.path, file.content]);
      site.files = hosts
        .filter(({ address, files }) => files && held.get(address).length > 0)
        .map(({ address }) => ({ host: address, files: Object.fromEntries(contentsOf(address)) }));
    },
  };
}

/** One runner's machine and disk. The runner on it is killed and started again. */
export class Site {
  disk = { identity: undefined, leases: new Map() };
  files = [];
  cutOff = false;
  /** The control plane may turn its journal away. */
  mayBeForgotten = false;

  constructor({ world, cloud, checker, weather }, name, zone, token) {
    Object.assign(this, { world, cloud, weather, name, zone, token });
    this.skewMs = weather.skew ? world.between(-60_000, 60_000) : 0;
    this.machine = new Machine(world, checker, this.skewMs);
  }

  get running() {
    return this.process?.alive === true;
  }

  kill() {
    this.process?.kill('killed');
  }

  /** The machine burns down, with its processes and its disk. Returns the id that its runner had. */
  destroy() {
    const { identity } = this.disk;
    this.kill();
    for (const run of this.machine.runs.values()) this.machine.stop(run, true);
    this.disk = { identity: undefined, leases: new Map() };
    this.machine = new Machine(this.world, this.machine.checker, this.skewMs);
    return identity?.id;
  }

  start() {
    if (this.running) return;
    const { world } = this;
    const process = new Process(world, this.name, this.skewMs);
    this.process = process;
    this.policy = choosePolicy(world);
    world.note(this.name, 'starts');
    world.launch(async () => {
      try {
        const runner = await Runner.open(this.#optionsFor(process));
        await runner.serve();
        process.kill('leaves, replaced');
      } catch (error) {
        // A late registration by its dead predecessor can fence a runner, which its service manager then starts again.
        const expected =
          error instanceof Unreachable ||
          error instanceof Injected ||
          (error instanceof ApiError && (error.code === 'fenced' || this.mayBeForgotten));
        if (!expected) throw error;
        process.kill(`exits: ${error.message}`);
      }
    });
  }

  #optionsFor(process) {
    const { world, weather, machine, disk } = this;
    // Local calls die with their process, or land just before it does.
    const local =
      (what, effect, failureRate = 0) =>
      async (...args) => {
        if (world.strikes('runner killed', weather.kill / 2)) process.kill(`killed before ${what}`);
        return process.call(0, () => {
          if (world.strikes(`${what} failed`, failureRate)) throw new Injected(`${what} failed`);
          const result = effect(...args);
          if (world.strikes('runner killed', weather.kill / 2)) process.kill(`killed after ${what}`);
          return result;
        });
      };
    const write = ({ identity = disk.identity, put = [], remove = [] }) => {
      expectNoSecret(world, 'a journal', put);
      disk.identity = identity;
      for (const lease of put) {
        const { uid, serial, run, terms, reason } = lease;
        const before = JSON.parse(disk.leases.get(`${uid}.${serial}`) ?? '{}');
        const decidesToStop = run.started && run.killAt !== undefined && before.run?.killAt === undefined;
        if (decidesToStop && !reason && !this.mayBeForgotten)
          machine.checker.stopping(lease, run.killAt - terms.graceMs, identity.cursor);
        disk.leases.set(`${uid}.${serial}`, JSON.stringify(lease));
      }
      for (const { uid, serial } of remove) {
        disk.leases.delete(`${uid}.${serial}`);
        machine.forget(`${uid}.${serial}`);
      }
    };
    const driver = {
      start: local('start', (run) => machine.start(run), weather.refuse),
      extend: local('extend', (run) => machine.extend(run), weather.throttle),
      tell: local('tell', (run, role) => machine.tell(run, role), weather.throttle),
      stop: local('stop', (run, force) => machine.stop(run, force), weather.throttle),
      observe: local('observe', (runs) => machine.observe(runs), weather.throttle),
      survey: async () =>
        [...machine.runs.values()]
          .filter(({ state }) => state === 'running')
          .map((run) => ({ instance: run.instance, kill: local('kill', () => machine.stop(run, true)) })),
      logs: async (instance) => `log of ${instance}`,
      tidy: async () => {},
    };
    const transport = this.cloud.transportFor(process, () => this.cutOff);
    const client = new Client({ transport, token: this.token, clock: process.clock, randomId: world.randomId });
    return {
      client,
      journal: {
        read: async () => ({
          identity: disk.identity,
          leases: [...disk.leases.values()].map((json) => JSON.parse(json)),
        }),
        clear: local('journal clear', () => Object.assign(disk, { identity: undefined, leases: new Map() })),
        write: local('journal write', write, weather.throttle),
      },
      drivers: {
        process: guarded(this, client, behindBackend(driver, this, process)),
      },
      gpus: listGpus(world),
      zone: this.zone,
      policy: this.policy,
      machine: this.name,
      clock: process.clock,
      randomId: world.randomId,
      verifierFor: () => keys.verify,
      outputs: [filesIn(this)],
      say: (message) => world.note(this.name, message),
      watchEveryMs: 2000,
    };
  }
}
