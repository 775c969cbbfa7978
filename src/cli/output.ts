import type { Command } from 'commander';
import { stringify } from 'csv-stringify/sync';

/** Users' text must not drive the terminal of whoever reads it. */
const printable = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, '�');

export const wantsJson = (command: Command): boolean => command.optsWithGlobals().json === true;

/** Standard output gets one thing: `value` as JSON with `--json`, and otherwise the text for people. */
export function print(command: Command, value: unknown, forPeople: () => string): void {
  const text = wantsJson(command) ? JSON.stringify(value) : printable(forPeople());
  if (text !== '') process.stdout.write(`${text}\n`);
}

/** A piece of output that goes on. */
export function write(text: string): void {
  process.stdout.write(printable(text));
}

/** One word of a POSIX shell. */
export const quoted = (text: string): string =>
  /^[\w:/.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** Progress and warnings. */
export function note(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

export type Cell = string | number | undefined;

export function table(header: readonly string[], rows: readonly Cell[][]): string {
  const cells = [header, ...rows].map((row) => row.map((cell) => String(cell ?? '-').replace(/[^\S ]+/g, ' ')));
  const widths = header.map((_, column) => cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

/** Text that a spreadsheet would run as a formula gets a quote mark first. Numbers are left alone. */
export const csv = (header: readonly string[], rows: readonly Cell[][]): string =>
  stringify([header, ...rows], { escape_formulas: true, eof: false });
