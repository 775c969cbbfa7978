import { renderingOf } from '../../src/core/templates/catalog.ts';
import { catalogOfFiles, templateOf, variablesOf } from '../../src/core/templates/documents.ts';
import { systemClock } from '../../src/model/clock.ts';
import { ofKind } from '../../src/model/documents.ts';
import { openOutputs } from '../../src/runner/outputs/open.ts';
import { Outputs } from '../../src/runner/outputs/outputs.ts';
import { until } from './processes.ts';

const hostOf = (name) => ({ address: name, hostname: name, chassis: name, files: true });

/** A runner's real outputs. It stands in for the control plane, and gives them documents as differences. */
export class OutputRig {
  hosts = ['a', 'b'].map(hostOf);
  /** As last reported to the control plane. */
  problems = [];
  said = [];
  cutOff = false;
  #documents = [];
  #version = 0;
  #sent = [];
  /** For each output, the version that it had taken when it last reported. */
  #reported = new Map();
  #stopping = new AbortController();

  static async start(folder, { ovn, commands = {}, timeoutMs = 60_000, zone = '' } = {}) {
    const rig = new OutputRig();
    const say = (message) => rig.said.push(message);
    const reloads = { commands: new Map(Object.entries(commands)), timeoutMs };
    const outputs = (await openOutputs(folder, { reloads, ovn }, say)).map((output) => rig.#watched(output));
    const templates = {
      follow: async (_id, replica) => rig.#feed(replica),
      report: async (_id, problems) => Object.assign(rig, { problems }),
    };
    rig.outputs = new Outputs({ client: { templates }, outputs, zone, clock: systemClock, say }, () => rig.answer());
    rig.serving = rig.outputs.serve(rig.#stopping.signal);
    return rig;
  }

  answer(replaced = false) {
    if (!this.cutOff) this.outputs.hear({ id: 'runner', pool: 'lab', filesVersion: this.#version, replaced });
  }

  /** Makes these the pool's only documents, and waits until each output has had its say on them. */
  async hold(...documents) {
    this.#documents = documents.flat();
    this.#version++;
    this.answer();
    await until(() => [...this.#reported.values()].every((version) => version === this.#version));
  }

  /** What `fairslice render` gives. */
  render(address) {
    return renderingOf(catalogOfFiles(this.#documents, address).expand(hostOf(address)));
  }

  stop() {
    this.#stopping.abort();
    return this.serving;
  }

  #watched(output) {
    let taken: number | undefined;
    this.#reported.set(output, undefined);
    return {
      isZoneWide: output.isZoneWide,
      isBehindOn: output.isBehindOn?.bind(output),
      take: async (revision) => {
        const version = this.#version;
        await output.take(revision);
        taken = version;
      },
      serve: (context, stopping) => {
        const report = (problems) => {
          this.#reported.set(output, taken);
          context.report(problems);
        };
        return output.serve({ ...context, report }, stopping);
      },
    };
  }

  #feed(replica) {
    const of = (kind) => ofKind(this.#documents, kind);
    const bodies = of('Variables').map((each) => ({ ...variablesOf(each), base: JSON.stringify(each) }));
    const items = [
      { type: 'hosts', id: '', value: this.hosts },
      ...of('Template').map((each) => ({ type: 'template', id: templateOf(each).id, value: templateOf(each) })),
      ...of('Project').map(({ metadata, spec }) => ({ type: 'project', id: metadata.name, value: spec.templates })),
      ...bodies.map(({ id, zone = '', base }) => ({ type: 'variables', id, value: { zone, base } })),
    ];
    const gone = this.#sent.filter((old) => !items.some(({ type, id }) => type === old.type && id === old.id));
    replica.take({ version: this.#version, items: [...items, ...gone.map(({ type, id }) => ({ type, id }))] });
    for (const id of replica.wanted()) replica.fill(id, structuredClone(bodies.find((body) => body.id === id)));
    this.#sent = items;
  }
}
