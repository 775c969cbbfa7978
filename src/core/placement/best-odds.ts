import { cached, ensure } from '../../model/records.ts';
import { allUp, behind, betterOdds, jointly, type Odds } from '../zones/odds.ts';
import { summaryOf } from '../zones/summary.ts';
import { isHost, type Zone } from '../zones/tree.ts';
import { type Group, isInside, ownTie } from './group.ts';

/** By the number of instances, up to as many as a zone can hold: odds that no way of placing them there can beat. */
type Table = readonly Odds[];

/** A table takes the fourth power of the count to make, so a larger group goes without. */
export const MOST_TABLED = 16;
/** Among more children than this, each counts as good as the best. */
const MOST_TOLD_APART = 6;
const MOST_KEPT = 8;

const NOTHING: Table = [[1]];

/** Of instances shared out in any way between two zones. */
function shared(a: Table, b: Table, most: number, need: number): Table {
  const table: Odds[] = [];
  a.forEach((here, i) => {
    b.slice(0, most - i + 1).forEach((there, j) => {
      const [odds, known] = [jointly(here, there, need), table[i + j]];
      table[i + j] = known ? betterOdds(known, odds) : odds;
    });
  });
  return table;
}

function either(a: Table, b: Table): Table {
  const [longer, shorter] = a.length < b.length ? [b, a] : [a, b];
  return longer.map((odds, i) => betterOdds(odds, shorter[i] ?? odds));
}

class Tables {
  readonly #byZone = new Map<Zone, Table>();
  /** Most racks are alike, and share one table. */
  readonly #byHosts = new Map<string, Table>();
  readonly #onHost: Table;

  constructor(
    readonly count: number,
    readonly need: number,
    readonly apart: number | undefined,
  ) {
    this.#onHost = Array.from({ length: (apart === undefined ? count : 1) + 1 }, (_, i) => allUp(i, need));
  }

  /** While the zone itself is up. */
  inside(zone: Zone): Table {
    return isHost(zone) ? this.#onHost : ensure(this.#byZone, zone, () => this.#make(zone));
  }

  #make(zone: Zone): Table {
    const most = this.apart !== undefined && isInside(zone, this.apart) ? 1 : this.count;
    const { children } = summaryOf(zone);
    const hosts = children
      .filter(isHost)
      .sort((a, b) => b.availability - a.availability)
      .slice(0, most);
    const zones = children.filter((child) => !isHost(child));
    if (zones.length > 0) return this.#among(hosts, zones, most);
    const key = [most, ...hosts.map(({ availability }) => availability)].join();
    return ensure(this.#byHosts, key, () => this.#among(hosts, [], most));
  }

  #among(hosts: readonly Zone[], zones: readonly Zone[], most: number): Table {
    const tableOf = (child: Zone): Table => this.inside(child).map((odds) => behind(child.availability, odds));
    const children = hosts.length + zones.length;
    if (children <= MOST_TOLD_APART) {
      return [...hosts, ...zones].reduce((table, child) => shared(table, tableOf(child), most, this.need), NOTHING);
    }
    let table = [...hosts.slice(0, 1), ...zones].map(tableOf).reduce(either);
    for (let copies = 1; copies < Math.min(most, children); copies *= 2) table = shared(table, table, most, this.need);
    return table.slice(0, most + 1);
  }
}

const tablesOf = cached((_root: Zone) => new Map<string, Tables>());

/** For a zone and a count of the group's instances: odds, while the zone is up, that no hosts there can beat. */
export function bestOddsOf(group: Group, root: Zone): (zone: Zone, count: number) => Odds {
  const { need, demand } = group;
  if (demand.count > MOST_TABLED) return (_zone, count) => allUp(count, need);
  const { apart } = ownTie(group);
  const byTerms = tablesOf(root);
  if (byTerms.size > MOST_KEPT) byTerms.clear();
  const tables = ensure(byTerms, [demand.count, need, apart].join(), () => new Tables(demand.count, need, apart));
  return (zone, count) => tables.inside(zone)[count] ?? allUp(count, need);
}
