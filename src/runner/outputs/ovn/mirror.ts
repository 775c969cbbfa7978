import { ensure, mapValues, must } from '../../../model/records.ts';
import type { Ovsdb } from './ovsdb.ts';

export type Atom = string | number | boolean;

/** The columns to follow, by how many values each holds. */
export interface Shape {
  /** One, or at most one. */
  atoms?: readonly string[];
  sets?: readonly string[];
  maps?: readonly string[];
}

type Cells = Record<string, unknown>;
type Updates = Record<string, Record<string, { initial?: Cells; insert?: Cells; modify?: Cells; delete?: null }>>;

/** A set of one is sent as its element, and a reference as `["uuid", id]`. */
function elementsOf(datum: unknown): Atom[] {
  if (!Array.isArray(datum)) return [datum as Atom];
  return datum[0] === 'set' ? datum[1].flatMap(elementsOf) : [datum[1]];
}

export class Row {
  /** Rises with each change. */
  revision = 0;
  readonly #atoms = new Map<string, Atom | undefined>();
  readonly #sets = new Map<string, Set<Atom>>();
  readonly #maps = new Map<string, Map<string, string>>();

  constructor(readonly uuid: string) {}

  /** Nothing, where the server left out a default: 0, false or empty text. */
  atom(column: string): Atom | undefined {
    return this.#atoms.get(column);
  }

  set(column: string): Set<Atom> {
    return ensure(this.#sets, column, () => new Set());
  }

  map(column: string): Map<string, string> {
    return ensure(this.#maps, column, () => new Map());
  }

  /** Sets and maps come as differences, in which an element or pair that is already there means its removal. */
  take({ sets, maps }: Shape, cells: Cells): void {
    this.revision++;
    for (const [column, datum] of Object.entries(cells)) {
      if (maps?.includes(column)) {
        const map = this.map(column);
        for (const [key, value] of (datum as ['map', [string, string][]])[1]) {
          if (map.get(key) === value) map.delete(key);
          else map.set(key, value);
        }
      } else if (sets?.includes(column)) {
        const set = this.set(column);
        for (const element of elementsOf(datum)) if (!set.delete(element)) set.add(element);
      } else this.#atoms.set(column, elementsOf(datum)[0]);
    }
  }
}

/** A live copy of some tables. The server sends a client's own changes before it answers the transaction that made them. */
export class Mirror<Table extends string = string> {
  readonly #tables = new Map<string, Map<string, Row>>();

  private constructor(private readonly shapes: Record<Table, Shape>) {}

  static open<Table extends string>(
    db: Ovsdb,
    database: string,
    shapes: Record<Table, Shape>,
    onChange: (mirror: Mirror<Table>) => void,
  ): Promise<Mirror<Table>> {
    const mirror = new Mirror(shapes);
    const take = (updates: unknown): Mirror<Table> => {
      mirror.#take(updates as Updates);
      onChange(mirror);
      return mirror;
    };
    db.on('update2', ([monitor, updates]) => monitor === database && take(updates));
    // RFC 7047's own `monitor` would send a chassis's every variable for a change to one.
    const requests = mapValues<Shape, unknown>(shapes, (shape) => [{ columns: Object.values(shape).flat() }]);
    return db.call('monitor_cond', [database, database, requests], take);
  }

  rows(table: Table): Row[] {
    return [...(this.#tables.get(table)?.values() ?? [])];
  }

  #take(updates: Updates): void {
    for (const [table, changes] of Object.entries(updates)) {
      const rows = ensure(this.#tables, table, () => new Map());
      const shape = must(this.shapes[table as Table], `table ${table}`);
      for (const [uuid, { initial, insert, modify }] of Object.entries(changes)) {
        const cells = initial ?? insert ?? modify;
        if (cells) ensure(rows, uuid, () => new Row(uuid)).take(shape, cells);
        else rows.delete(uuid);
      }
    }
  }
}
