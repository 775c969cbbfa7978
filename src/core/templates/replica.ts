import type { TemplateRights } from '../../model/network.ts';
import { canonical } from '../../model/records.ts';
import type {
  Backend,
  ServedHost,
  SourceChange,
  SourceChanges,
  Template,
  VariablesBody,
  VariablesHead,
} from '../../model/templates.ts';
import { slicesOf } from './built-ins.ts';
import { Catalog, zonesOver } from './catalog.ts';
import { applyEdits } from './edits.ts';
import { withRivals } from './rivals.ts';

export interface ChangedHost extends ServedHost {
  /** The ids of the templates that may differ there, or be gone. Without it, all may. */
  only?: ReadonlySet<string>;
}

/** A runner's copy of what its hosts' templates are expanded from. It is whole once nothing is `wanted`. */
export class Replica {
  /** Of the catalog, once it has taken any. */
  version: number | undefined;
  readonly #templates = new Map<string, Template>();
  readonly #heads = new Map<string, VariablesHead>();
  readonly #rights = new Map<string, TemplateRights>();
  readonly #slices = new Map<string, Backend[]>();
  readonly #hosts = new Map<string, ServedHost[]>();
  readonly #bodies = new Map<string, VariablesBody>();
  /** Since `changedHosts`: the zones whose hosts or variables changed, and the templates that did, as they were and are. */
  readonly #touched = new Set<string>();
  readonly #revised = new Set<Template>();
  #catalog: Catalog | undefined;

  get hosts(): readonly ServedHost[] {
    return this.#hosts.get('') ?? [];
  }

  get catalog(): Catalog {
    this.#catalog ??= new Catalog({
      templates: this.#templates.values(),
      variables: this.#bodies.values(),
      rights: this.#rights,
      slices: this.#slices,
    });
    return this.#catalog;
  }

  /** Takes all the pages of one answer together. */
  take({ version, whole, items }: SourceChanges): void {
    if (whole) {
      for (const held of [this.#templates, this.#heads, this.#rights, this.#slices, this.#hosts]) held.clear();
      this.#touch('');
    }
    for (const change of items) this.#takeOne(change);
    for (const [id, { base }] of this.#bodies) if (this.#heads.get(id)?.base !== base) this.#bodies.delete(id);
    this.version = version;
  }

  /** The Variables whose values it lacks, of those that some template could read on some host. */
  wanted(): string[] {
    const lacking = [...this.#heads].filter(([id]) => !this.#bodies.has(id));
    if (lacking.length === 0) return [];
    const scopes = new Set([...this.#templates.values()].map(({ spec }) => spec.zone ?? ''));
    const lines = this.hosts.map(({ address }) => zonesOver(address));
    const read = new Set(lines.filter((line) => line.some((zone) => scopes.has(zone))).flat());
    return lacking.filter(([, { zone }]) => read.has(zone)).map(([id]) => id);
  }

  /** The present state of Variables that were `wanted`, which may be later than its version. */
  fill(id: string, body: VariablesBody | undefined): void {
    this.#touch(this.#heads.get(id)?.zone, body && (body.zone ?? ''));
    if (body) {
      this.#heads.set(id, { zone: body.zone ?? '', base: body.base });
      this.#bodies.set(id, body);
    } else this.#heads.delete(id);
  }

  /** The hosts whose expansions may differ from what they were at the last call. */
  changedHosts(): ChangedHost[] {
    const revised = this.#touched.has('') ? [] : [...this.#revised];
    const only = revised.length > 0 ? withRivals(revised, this.#templates.values()) : undefined;
    const scopes = new Set(revised.map(({ spec }) => spec.zone ?? ''));
    const hosts = this.hosts.flatMap((host): ChangedHost[] => {
      const zones = zonesOver(host.address);
      if (zones.some((zone) => this.#touched.has(zone))) return [host];
      return zones.some((zone) => scopes.has(zone)) ? [{ ...host, only }] : [];
    });
    this.#touched.clear();
    this.#revised.clear();
    return hosts;
  }

  #takeOne(change: SourceChange): void {
    const revise = (concerns: (template: Template) => boolean) => (): void => {
      if (this.#touched.has('')) return;
      for (const template of this.#templates.values()) if (concerns(template)) this.#revised.add(template);
    };
    const { id } = change;
    switch (change.type) {
      case 'hosts':
        this.#put(this.#hosts, id, change.value, () => this.#touch(''));
        break;
      case 'template':
        this.#put(this.#templates, id, change.value, (template) => this.#revised.add(template));
        break;
      case 'project':
        this.#put(
          this.#rights,
          id,
          change.value,
          revise(({ project }) => project === id),
        );
        break;
      case 'slice':
        this.#put(
          this.#slices,
          id,
          change.value,
          revise((template) => slicesOf(template).includes(id)),
        );
        break;
      case 'variables': {
        this.#put(this.#heads, id, change.value, ({ zone }) => this.#touch(zone));
        const body = this.#bodies.get(id);
        if (body && body.base === change.value?.base) applyEdits(body.variables, change.value.edits);
      }
    }
  }

  /** If the value is new, `mark` is given the old one and then the new. */
  #put<T>(held: Map<string, T>, id: string, value: T | undefined, mark: (value: T) => unknown): void {
    const before = held.get(id);
    if (before && value ? canonical(before) === canonical(value) : before === value) return;
    for (const each of [before, value]) if (each) mark(each);
    this.#catalog = undefined;
    if (value) held.set(id, value);
    else held.delete(id);
  }

  #touch(...zones: (string | undefined)[]): void {
    for (const zone of zones) if (zone !== undefined) this.#touched.add(zone);
    this.#catalog = undefined;
  }
}
