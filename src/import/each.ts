import { MOST_PROBLEMS } from '../model/problems.ts';
import { type Fault, ImportError } from './inventory.ts';

/** Reads every row, so that the faults of many are told at once. A row that gives nothing is left out. */
export function readEach<Row, Value>(rows: Iterable<Row>, read: (row: Row) => Value | undefined): Value[] {
  const values: Value[] = [];
  const faults: Fault[] = [];
  for (const row of rows) {
    try {
      const value = read(row);
      if (value !== undefined) values.push(value);
    } catch (error) {
      if (!(error instanceof ImportError)) throw error;
      if (faults.push(...error.faults) >= MOST_PROBLEMS) break;
    }
  }
  if (faults.length > 0) throw new ImportError(faults);
  return values;
}
