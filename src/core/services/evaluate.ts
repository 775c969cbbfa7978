import { LIMITS } from '../../model/limits.ts';
import type { Path } from '../../model/problems.ts';
import { isMap, must, own } from '../../model/records.ts';
import { ExpressionError, FUNCTIONS, isTrue, OPERATORS, TOO_MUCH, textOf } from './functions.ts';
import type { Expression } from './syntax.ts';

/** In place of a value that is not there: the references that may yet bring it, or why nothing will. */
export class Missing {
  constructor(
    readonly waitingFor: readonly string[],
    readonly fault?: string,
    /** What stands in a document meanwhile. */
    readonly written?: unknown,
  ) {}
}

/** Bounds the work of one expansion, and so the size and depth of all that it makes. */
export class Budget {
  #left: number = LIMITS.expansionBytes;

  get isSpent(): boolean {
    return this.#left < 0;
  }

  spend(amount: number): void {
    this.#left -= amount;
    if (this.isSpent) throw new ExpressionError(TOO_MUCH);
  }

  /** Pays for a value, and finds the parts of it that are missing. */
  weigh(value: unknown, depth = 0, missing: Missing[] = []): Missing[] {
    this.spend(typeof value === 'string' ? value.length + 4 : 4);
    if (value instanceof Missing) missing.push(value);
    else if (typeof value === 'object' && value !== null) {
      if (depth >= LIMITS.nesting) throw new ExpressionError(`a value is nested more than ${LIMITS.nesting} deep`);
      for (const [key, inner] of Object.entries(value)) {
        this.spend(Array.isArray(value) ? 0 : key.length);
        this.weigh(inner, depth + 1, missing);
      }
    }
    return missing;
  }
}

export interface Scope {
  /** A whole value, paid for, or `Missing`. */
  read(root: string, steps: Path): unknown;
  budget: Budget;
}

const isIndex = (step: string | number): boolean => typeof step === 'number' || /^\d+$/.test(step);

/** Reads own keys only. A key of a list is that key of each item that has it. Null counts as absent. */
export function pick(value: unknown, step: string | number, budget: Budget): unknown {
  if (value instanceof Missing) return value;
  if (!Array.isArray(value)) return (isMap(value) ? own(value, String(step)) : undefined) ?? undefined;
  if (isIndex(step)) return value.at(Number(step)) ?? undefined;
  budget.spend(value.length);
  const found = value.map((item) => pick(item, step, budget)).filter((item) => item !== undefined);
  return found.length > 0 ? found : undefined;
}

export const together = (missing: readonly Missing[]): Missing =>
  new Missing([...new Set(missing.flatMap(({ waitingFor }) => waitingFor))], missing.find(({ fault }) => fault)?.fault);

/** Goes on only where every operand has a value. */
function withAll(operands: readonly Expression[], scope: Scope, then: (values: unknown[]) => unknown): unknown {
  const values = operands.map((operand) => evaluate(operand, scope));
  const missing = values.filter((value) => value instanceof Missing);
  return missing.length > 0 ? together(missing) : then(values);
}

const stepOf = (value: unknown): string | number => (typeof value === 'number' ? value : textOf(value));

function apply(name: string, values: unknown[], { budget }: Scope): unknown {
  if (name === '[]') {
    const step = stepOf(values[1]);
    return pick(values[0], step, budget) ?? new Missing([], `there is no item ${step}`);
  }
  const result = must(own(OPERATORS, name) ?? own(FUNCTIONS, name)?.apply, name)(...values);
  budget.weigh(result);
  return result;
}

function evaluateCall(name: string, operands: readonly Expression[], scope: Scope): unknown {
  const operand = (i: number): unknown => evaluate(must(operands[i], 'operand'), scope);
  const withFirst = (then: (value: unknown) => unknown): unknown =>
    withAll(operands.slice(0, 1), scope, ([value]) => then(value));
  switch (name) {
    case '??': {
      const first = operand(0) ?? new Missing([]);
      if (!(first instanceof Missing)) return first;
      const second = operand(1);
      const mayCome = second instanceof Missing && first.waitingFor.length > 0 && !first.fault;
      return mayCome ? new Missing(together([first, second]).waitingFor) : second;
    }
    case '?:':
      return withFirst((value) => operand(isTrue(value) ? 1 : 2));
    case '&&':
      return withFirst((value) => (isTrue(value) ? operand(1) : value));
    case '||':
      return withFirst((value) => (isTrue(value) ? value : operand(1)));
    default:
      return withAll(operands, scope, (values) => apply(name, values, scope));
  }
}

/** The value of an expression, or `Missing`. Throws an `ExpressionError`. */
export function evaluate(expression: Expression, scope: Scope): unknown {
  switch (expression.type) {
    case 'value':
      return expression.value;
    case 'list':
      return withAll(expression.operands, scope, (values) => values);
    case 'reference':
      return withAll(expression.steps, scope, (steps) => scope.read(expression.root, steps.map(stepOf)));
    case 'call':
      return evaluateCall(expression.name, expression.operands, scope);
  }
}
