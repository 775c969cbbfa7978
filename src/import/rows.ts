import { stripVTControlCharacters } from 'node:util';
import { CsvError, parse } from 'csv-parse/sync';
import { TOO_MANY_HOSTS } from '../model/kinds/topology.ts';
import { LIMITS } from '../model/limits.ts';
import { fault } from './inventory.ts';

export interface Row {
  line: number;
  cells: string[];
}

const DELIMITERS = [',', ';', '\t', '|'];
const HEADER_WITHIN = 50;
/** Leaves room for titles and totals. */
const SPARE_ROWS = 20_000;

/** Empty, a ruled line, or a Markdown fence. */
const isBlank = (cells: readonly string[]): boolean => cells.every((cell) => /^([-=_+:]*|```\w*)$/.test(cell));

/** The parser leaves the quotes on a cell that has a space after them. */
const tidy = (cell: string): string =>
  cell
    .replace(/^"([^"]*)"\s+$/, '$1')
    .replace(/[\s\p{Cc}\u200b]+/gu, ' ')
    .trim()
    .normalize('NFC');

/** The first `most` rows that are not blank, and the fault at which reading stopped, if it did. */
function split(text: string, delimiter: string, most: number): { rows: Row[]; error?: Error } {
  const rows: Row[] = [];
  let line = 1;
  const take = (record: string[]): string[] | null => {
    const row = { line, cells: record.map(tidy) };
    line += record.join('').split('\n').length;
    if (isBlank(row.cells)) return null;
    rows.push(row);
    return record;
  };
  try {
    parse(text, { delimiter, to: most, ltrim: true, relax_quotes: true, relax_column_count: true, on_record: take });
    return { rows };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const cause = error.code === 'CSV_QUOTE_NOT_CLOSED' ? 'a quote opens in this row and never closes' : error.message;
    return { rows, error: fault(cause, line) };
  }
}

export const tooManyHosts = (firstExcess: Row | undefined): Error => fault(`it ${TOO_MANY_HOSTS}`, firstExcess?.line);

export interface Table {
  header: Row;
  body: Row[];
  delimiter: string;
}

/** How many rows a table may have, and what is said of one that has more. */
const HOSTS: { rows: number; message: string } = { rows: LIMITS.hostsPerPool, message: TOO_MANY_HOSTS };

/** Splits a table. Its header and its delimiter are those that `score` rates highest; of equals, the first. */
export function readRows(source: string, score: (cells: string[]) => number, limit = HOSTS): Table {
  const text = stripVTControlCharacters(source).replace(/\r\n?/g, '\n');
  const top = text.slice(0, 2 ** 16);
  const [best] = DELIMITERS.flatMap((delimiter) =>
    split(top, delimiter, HEADER_WITHIN).rows.map((header) => ({ delimiter, header, score: score(header.cells) })),
  ).sort((a, b) => b.score - a.score || a.header.line - b.header.line || b.header.cells.length - a.header.cells.length);
  const { rows, error } = split(text, best?.delimiter ?? ',', limit.rows + SPARE_ROWS + 1);
  if (error) throw error;
  if (!best) throw fault('it has no table', 1);
  if (rows.length > limit.rows + SPARE_ROWS) throw fault(`it ${limit.message}`, rows[limit.rows + 1]?.line);
  const { header, delimiter } = best;
  return { header, delimiter, body: rows.filter(({ line }) => line > header.line) };
}
