import { ensure, groupBy } from '../../../model/records.ts';
import type { TemplateProblem } from '../../../model/templates.ts';
import type { Row, Shape } from './mirror.ts';
import type { Operation } from './ovsdb.ts';
import {
  HELD_IN,
  HOLDERS,
  type Holder,
  type Northbound,
  OWN_TABLES,
  SHAPES,
  TEMPLATE,
  VARIABLE_PREFIX,
  type Wanted,
  type WantedRow,
  WRITER,
} from './tables.ts';

// The least that makes a northbound database hold what is wanted.

type Pairs = ReadonlyMap<string, string>;
type Reference = ['uuid' | 'named-uuid', string];

const NO_PAIRS: Pairs = new Map();

/** Of variables, in one transaction. Other chassis go in the next. */
const CHARACTERS_AT_ONCE = 8_000_000;

const at = ({ uuid }: Row): unknown[] => [['_uuid', '==', ['uuid', uuid]]];

/** Changes single keys, so that another writer's keys are safe even if they came after our last look. */
function mutationsOf(column: string, held: Pairs, wanted: Pairs, isOurs = (_key: string): boolean => true): unknown[] {
  const stale = [...held.keys()].filter((key) => isOurs(key) && wanted.get(key) !== held.get(key));
  const fresh = [...wanted].filter(([key, value]) => held.get(key) !== value);
  return [
    ...(stale.length > 0 ? [[column, 'delete', ['set', stale]]] : []),
    ...(fresh.length > 0 ? [[column, 'insert', ['map', fresh]]] : []),
  ];
}

const mutation = (table: string, row: Row, mutations: unknown[]): Operation[] =>
  mutations.length > 0 ? [{ op: 'mutate', table, where: at(row), mutations }] : [];

function insertion({ table, atoms, sets = {}, maps = {} }: WantedRow, name: string): Operation {
  const row: Record<string, unknown> = { ...atoms };
  for (const [column, elements] of Object.entries(sets)) row[column] = ['set', elements];
  for (const [column, pairs] of Object.entries(maps)) row[column] = ['map', [...pairs]];
  return { op: 'insert', table, 'uuid-name': name, row };
}

function corrections({ table, atoms, sets, maps }: WantedRow, row: Row): Operation[] {
  const shape: Shape = SHAPES[table];
  const cells: [string, unknown][] = Object.entries(atoms).filter(
    ([column, value]) => (row.atom(column) || '') !== (value || ''),
  );
  for (const column of shape.sets ?? []) {
    const [held, wanted] = [row.set(column), sets?.[column] ?? []];
    if (held.size !== wanted.length || wanted.some((each) => !held.has(each))) cells.push([column, ['set', wanted]]);
  }
  const mutations = (shape.maps ?? []).flatMap((column) => {
    const wanted = maps?.[column] ?? NO_PAIRS;
    return mutationsOf(column, row.map(column), wanted, (key) => column !== 'external_ids' || wanted.has(key));
  });
  const update = { op: 'update', table, where: at(row), row: Object.fromEntries(cells) };
  return [...(cells.length > 0 ? [update] : []), ...mutation(table, row, mutations)];
}

const idOf = (row: Row): string | undefined => row.map('external_ids').get(TEMPLATE);

/** The zones that have written rows here. */
export const writersOf = (db: Northbound): Set<string> =>
  new Set(OWN_TABLES.flatMap((table) => db.rows(table).flatMap((row) => row.map('external_ids').get(WRITER) ?? [])));

/** The site's switches, routers and port groups, and what we want attached to each. */
class Attachments {
  readonly problems: TemplateProblem[] = [];
  readonly #byName = new Map<Holder, Map<unknown, Row[]>>();
  readonly #wanted = new Map<string, Map<string, Reference>>();

  readonly #gatewayPorts: Row[];

  constructor(private readonly db: Northbound) {
    this.#gatewayPorts = db
      .rows('Logical_Router_Port')
      .filter((port) => port.atom('ha_chassis_group') || port.set('gateway_chassis').size > 0);
  }

  /** Behind a gateway port, OVN knows a reply by a match on each backend, which it cannot make from a variable's list. */
  checkReplies({ template, maps }: WantedRow, holder: Row): void {
    if (!this.#gatewayPorts.some(({ uuid }) => holder.set('ports').has(uuid))) return;
    if (![...(maps?.vips?.values() ?? [])].some((backends) => backends.startsWith('^'))) return;
    const message = `router ${holder.atom('name')} has a distributed gateway port, where OVN does not translate the replies of backends that a variable lists`;
    this.problems.push({ template, code: 'replies-untranslated', message });
  }

  holdersOf({ template, attachments }: WantedRow): Row[] {
    return attachments.flatMap(({ table, name }) => {
      const byName = ensure(this.#byName, table, () => groupBy(this.db.rows(table), (row) => row.atom('name')));
      const found = byName.get(name) ?? [];
      if (found.length === 1) return found;
      const message = `OVN has ${found.length === 0 ? 'no' : 'more than one'} ${HOLDERS[table]} named ${name}`;
      this.problems.push({ template, code: 'not-attached', message });
      return [];
    });
  }

  add(holder: Row, column: string, reference: Reference): void {
    ensure(this.#wanted, `${holder.uuid} ${column}`, () => new Map()).set(reference[1], reference);
  }

  /** References to rows that are not `ours` are left as they are. */
  operations(ours: ReadonlySet<unknown>): Operation[] {
    return (Object.keys(HOLDERS) as Holder[]).flatMap((table) =>
      this.db.rows(table).flatMap((holder) => {
        const mutations = SHAPES[table].sets.flatMap((column) => {
          const [held, wanted] = [holder.set(column), this.#wanted.get(`${holder.uuid} ${column}`)];
          const stale = [...held].filter((uuid) => ours.has(uuid) && !wanted?.has(String(uuid)));
          const fresh = [...(wanted?.values() ?? [])].filter(([, id]) => !held.has(id));
          return [
            ...(stale.length > 0 ? [[column, 'delete', ['set', stale.map((uuid) => ['uuid', uuid])]]] : []),
            ...(fresh.length > 0 ? [[column, 'insert', ['set', fresh]]] : []),
          ];
        });
        return mutation(table, holder, mutations);
      }),
    );
  }
}

/** For our rows and their attachments. These must share a transaction, since OVN drops a rule that nothing holds. */
export function rowChanges(
  db: Northbound,
  rows: readonly WantedRow[],
  writer: string,
): { operations: Operation[]; problems: TemplateProblem[] } {
  const ours = OWN_TABLES.flatMap((table) => db.rows(table).flatMap((row) => (idOf(row) ? [{ table, row }] : [])));
  const unclaimed = groupBy(ours, ({ table, row }) => `${table} ${idOf(row)}`);
  const attachments = new Attachments(db);
  const operations: Operation[] = [];
  for (const [i, unmarked] of rows.entries()) {
    const { template, table, maps } = unmarked;
    const marks = new Map([
      [TEMPLATE, template],
      [WRITER, writer],
    ]);
    const wanted = { ...unmarked, maps: { ...maps, external_ids: marks } };
    const holders = attachments.holdersOf(wanted);
    if (holders.length === 0 && table !== 'Load_Balancer') continue;
    const row = unclaimed.get(`${table} ${template}`)?.shift()?.row;
    const reference: Reference = row ? ['uuid', row.uuid] : ['named-uuid', `row${i}`];
    operations.push(...(row ? corrections(wanted, row) : [insertion(wanted, reference[1])]));
    for (const holder of holders) {
      attachments.add(holder, HELD_IN[table], reference);
      attachments.checkReplies(wanted, holder);
    }
  }
  const removals = [...unclaimed.values()].flat().map(({ table, row }) => ({ op: 'delete', table, where: at(row) }));
  return {
    operations: operations.concat(attachments.operations(new Set(ours.map(({ row }) => row.uuid))), removals),
    problems: attachments.problems,
  };
}

/** Rows of variables that were found right, so that a pass reads only those that have changed on either side. */
const verified = new WeakMap<Row, { revision: number; variables: Pairs }>();

/** A chassis's row is shared with the site, and is never deleted: ovn-controller 23.03 aborts if one is made again. */
export function variableChanges(db: Northbound, wanted: Wanted['variables']): Operation[] {
  const table = 'Chassis_Template_Var';
  const rows = new Map(db.rows(table).map((row) => [String(row.atom('chassis') ?? ''), row]));
  const operations: Operation[] = [];
  let characters = 0;
  for (const chassis of new Set([...wanted.keys(), ...rows.keys()])) {
    const [row, variables] = [rows.get(chassis), wanted.get(chassis) ?? NO_PAIRS];
    const last = row && verified.get(row);
    if (row ? last?.revision === row.revision && last.variables === variables : variables.size === 0) continue;
    const isOurs = (name: string): boolean => name.startsWith(VARIABLE_PREFIX);
    const [operation] = row
      ? mutation(table, row, mutationsOf('variables', row.map('variables'), variables, isOurs))
      : [{ op: 'insert', table, row: { chassis, variables: ['map', [...variables]] } }];
    if (operation) {
      operations.push(operation);
      characters += JSON.stringify(operation).length;
    } else if (row) verified.set(row, { revision: row.revision, variables });
    if (characters >= CHARACTERS_AT_ONCE) break;
  }
  return operations;
}
