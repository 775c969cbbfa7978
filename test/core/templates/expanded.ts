import { renderingOf } from '../../../src/core/templates/catalog.ts';

/** What an output would hold, having expanded only what a replica said had changed. */
export class Expanded {
  #byHost = new Map();
  #order = [];

  follow(replica) {
    this.#order = replica.catalog.templates.map(({ id }) => id);
    for (const { only, ...host } of replica.changedHosts()) {
      const kept = only ? this.#byHost.get(host.address).filter(({ template }) => !only.has(template.id)) : [];
      this.#byHost.set(host.address, kept.concat(replica.catalog.expand(host, only)));
    }
  }

  rendering(address) {
    const rankOf = ({ template }) => this.#order.indexOf(template.id);
    return renderingOf(this.#byHost.get(address).toSorted((a, b) => rankOf(a) - rankOf(b)));
  }
}
