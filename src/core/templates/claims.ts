import { endpoint } from '../../model/network.ts';
import type { Template } from '../../model/templates.ts';
import type { Fault } from './values.ts';

/** Names a rival only to its own kind: a project learns nothing of others' templates. */
const nameOf = (rival: Template, to: Template): string =>
  rival.project === to.project ? `template ${rival.id}` : "another owner's template";

/** Who has each path and VIP of one host. The first to ask keeps it. */
export class Claims {
  readonly #paths = new Map<string, Template>();
  readonly #vips = new Map<string, Template>();

  /** Refused where an earlier template writes that file, or one of the two needs a folder there. */
  path(template: Template, path: string): Fault | undefined {
    const parents = [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
    for (const taken of [path, `${path}/`, ...parents]) {
      const rival = this.#paths.get(taken);
      const how = taken === path ? `${path} too` : `${taken}, which is in the way of ${path}`;
      if (rival) return { code: 'path-taken', message: `${nameOf(rival, template)} writes ${how}` };
    }
    for (const each of [path, ...parents.map((parent) => `${parent}/`)]) this.#paths.set(each, template);
    return undefined;
  }

  /**
   * Two owners never share a VIP, and one with no port has all of its address's ports.
   * One owner may use a VIP twice, in templates that have no switch or router in common.
   */
  vip(template: Template, address: string, port: number | undefined): Fault | undefined {
    const { protocol = 'tcp', switches = [], routers = [] } = template.spec.loadBalancer ?? {};
    const [slot, somePort] = [port === undefined ? address : `${address} ${protocol} ${port}`, `${address} *`];
    const places = [
      `${slot} in ${template.id}`,
      ...switches.map((name) => `${slot} on switch ${name}`),
      ...routers.map((name) => `${slot} on router ${name}`),
    ];
    const holders = (keys: string[]): Template[] => keys.flatMap((key) => this.#vips.get(key) ?? []);
    const rival =
      holders(places)[0] ??
      holders([slot, port === undefined ? somePort : address]).find(({ project }) => project !== template.project);
    if (rival) {
      const holder = rival === template ? 'an earlier VIP of this template' : nameOf(rival, template);
      return { code: 'vip-taken', message: `${endpoint(address, port)} is taken by ${holder}` };
    }
    for (const key of [slot, somePort, ...places]) if (!this.#vips.has(key)) this.#vips.set(key, template);
    return undefined;
  }
}
