import type { Amounts } from '../../model/quantity.ts';
import { ensure, mapValues } from '../../model/records.ts';
import type { SitePolicy } from '../../model/site-policy.ts';
import { addTo } from '../amounts.ts';
import type { Room } from '../zones/room.ts';
import type { Host } from '../zones/tree.ts';
import { lentParts } from './agents.ts';
import { admits, type Cap, capacityAt, capsOn } from './division.ts';
import type { PoolState } from './state.ts';

/** A cap counts like further resources of its host, under names that no real one can have. */
const keyOf = (cap: number, resource: string): string => `${cap} ${resource}`;

interface Division {
  caps: Cap[];
  left: Record<string, number>;
}

function divisionOf(caps: Cap[]): Division {
  const left = caps.flatMap(({ most }, i) => Object.entries(most).map(([name, size]) => [keyOf(i, name), size]));
  return { caps, left: Object.fromEntries(left) };
}

/** What the caps on a pool's divided hosts leave. Hosts that are whole cost nothing here. */
export class Parts {
  readonly #sites = new Map<Host, SitePolicy>();
  readonly #divided = new Map<Host, Division>();

  /** Starts with every host empty. */
  constructor(state: PoolState) {
    const lent = lentParts(state);
    const hasPolicy = [...state.runners.values()].some(({ policy }) => policy);
    const alike = new Map<SitePolicy | undefined, Map<unknown, Map<string, Division>>>();
    for (const host of hasPolicy ? state.tree.hosts : lent.keys()) {
      const [site, parts] = [state.holderOver(host)?.policy, lent.get(host)];
      if (site) this.#sites.set(host, site);
      if (!site && !parts) continue;
      const bySize = ensure(
        ensure(alike, site, () => new Map()),
        parts,
        () => new Map<string, Division>(),
      );
      const size = JSON.stringify([host.capacity, site?.capacity && capacityAt(site, host.address, host.capacity)]);
      const { caps, left } = ensure(bySize, size, () => divisionOf(capsOn(host.address, host.capacity, site, parts)));
      if (caps.length > 0) this.#divided.set(host, { caps, left: { ...left } });
    }
  }

  /** Whether every project may use all of every host. */
  get areWhole(): boolean {
    return this.#sites.size + this.#divided.size === 0;
  }

  get hosts(): Iterable<Host> {
    return this.#divided.keys();
  }

  admits(host: Host, project: string): boolean {
    return this.#sites.size === 0 || admits(this.#sites.get(host), project);
  }

  capsOn(host: Host, project: string): Cap[] {
    return this.#divided.get(host)?.caps.filter((cap) => cap.binds(project)) ?? [];
  }

  /** What a project could have of a host if nothing ran on it. */
  capacityFor(host: Host, project: string): Amounts {
    const caps = this.capsOn(host, project);
    return mapValues(host.capacity, (amount, name) => Math.min(amount, ...caps.map(({ most }) => most[name] ?? 0)));
  }

  /** The first cap that keeps a project from having `need` more of a host, as it is or with nothing running. */
  capAgainst(host: Host, project: string, need: Amounts, whenIdle: boolean): Cap | undefined {
    const { caps = [], left = {} } = this.#divided.get(host) ?? {};
    const isShort = ({ most }: Cap, i: number): boolean =>
      Object.keys(need).some(
        (name) => (need[name] ?? 0) > Math.max(0, (whenIdle ? most[name] : left[keyOf(i, name)]) ?? 0),
      );
    return caps.find((cap, i) => cap.binds(project) && isShort(cap, i));
  }

  /** `amounts`, and the same again for each cap that they count against. */
  charge(host: Host, project: string, amounts: Amounts): Amounts {
    const caps = this.#divided.get(host)?.caps;
    if (!caps) return amounts;
    const charged = { ...amounts };
    for (const [i, cap] of caps.entries()) {
      if (cap.binds(project)) for (const name in amounts) charged[keyOf(i, name)] = amounts[name] ?? 0;
    }
    return charged;
  }

  take(host: Host, project: string, amounts: Amounts, times: number): void {
    const left = this.#divided.get(host)?.left;
    if (!left) return;
    const charged = Object.entries(this.charge(host, project, amounts)).filter(([key]) => key in left);
    addTo(left, Object.fromEntries(charged), -times);
  }

  /** What is left of a host's resources and of its caps. */
  spareOn(host: Host, room: Room): Record<string, number> {
    const free = mapValues(host.capacity, (_, resource) => room.free(host, resource));
    return Object.assign(free, this.#divided.get(host)?.left);
  }

  /** What a project may have of a host's `spare`. */
  visible(host: Host, project: string, spare: Amounts): Amounts {
    const caps = this.#divided.get(host)?.caps;
    if (!caps) return spare;
    const binding = [...caps.keys()].filter((i) => caps[i]?.binds(project));
    // A cap that was lowered may be overdrawn, which bars that resource and no other.
    return mapValues(host.capacity, (_, name) =>
      Math.min(spare[name] ?? 0, ...binding.map((i) => Math.max(0, spare[keyOf(i, name)] ?? 0))),
    );
  }

  freeFor(host: Host, project: string, room: Room): Amounts {
    return this.visible(host, project, this.spareOn(host, room));
  }
}
