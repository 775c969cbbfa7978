import { groupBy } from '../../../model/records.ts';
import type { ServedHost, TemplateProblem } from '../../../model/templates.ts';
import type { Output, OutputContext, Revision } from '../output.ts';
import { Plan } from './plan.ts';
import { bindingsOf, rowOf } from './rows.ts';
import { NorthboundWriter, type WriterOptions } from './writer.ts';

/** Two hosts with one chassis's name: either's values might be wrong there, so it gets neither's. */
function clashesOf({ catalog }: Revision, hosts: readonly ServedHost[]): TemplateProblem[] {
  const [first, second] = hosts;
  if (!first || !second) return [];
  const message = `${first.address} and ${second.address} are both chassis ${first.chassis}: give each a label chassis`;
  return catalog.templates
    .filter((template) => !template.spec.file && hosts.some(({ address }) => catalog.appliesTo(template, address)))
    .map(({ id }) => ({ template: id, host: first.address, code: 'chassis-taken', message }));
}

/** Load balancers, ACLs and router policies, in a northbound database. */
export class OvnOutput implements Output {
  readonly isZoneWide = true;
  readonly #plan = new Plan();
  readonly #writer: NorthboundWriter;

  constructor(options: WriterOptions) {
    this.#writer = new NorthboundWriter(options);
  }

  async take(revision: Revision): Promise<void> {
    const { catalog, zone } = revision;
    const hostsOf = groupBy(revision.hosts, ({ chassis }) => chassis);
    const isOneHost = (chassis: string): boolean => hostsOf.get(chassis)?.length === 1;
    for (const chassis of this.#plan.chassis) if (!isOneHost(chassis)) this.#plan.set(chassis);
    for await (const [host, expansions] of revision.changed(({ chassis }) => isOneHost(chassis))) {
      const bindings = bindingsOf(catalog, host, expansions);
      if (host.only) this.#plan.amend(host.chassis, host.only, bindings);
      else this.#plan.set(host.chassis, bindings);
    }
    this.#writer.want({
      zone,
      ...this.#plan.wanted((gateOf) => catalog.templates.flatMap((each) => rowOf(catalog, each, gateOf) ?? [])),
      problems: [...hostsOf.values()].flatMap((hosts) => clashesOf(revision, hosts)),
    });
  }

  serve(context: OutputContext, stopping: AbortSignal): Promise<void> {
    return this.#writer.serve(context, stopping);
  }
}
