import jsep from 'jsep';
import { LIMITS } from '../../model/limits.ts';
import { messageOf, own } from '../../model/records.ts';
import { didYouMean } from '../../model/spelling.ts';
import { ExpressionError, FUNCTIONS, OPERATORS } from './functions.ts';

export interface Reference {
  type: 'reference';
  root: string;
  steps: Expression[];
}

export type Expression =
  | Reference
  | { type: 'value'; value: unknown }
  | { type: 'list'; operands: Expression[] }
  | { type: 'call'; name: string; operands: Expression[] };

/** A stretch of text, or an expression with the `[% … %]` that it was read from. */
export type Piece = string | { written: string; expression: Expression };

/** Operators that may leave an operand unread. The evaluator has them. */
const LAZY = ['??', '&&', '||'];

const QUOTED = String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;
const BRACKETED = new RegExp(String.raw`^\[%((?:${QUOTED}|[^"'])*?)%\]`, 's');
const LETTER = String.raw`[\p{L}\p{M}\p{N}_]`;
const WORDS = new RegExp(
  String.raw`${QUOTED}|\s|(?<![\])]|${LETTER})\d*\.\d+|(\.?)(${LETTER}+(?:-+${LETTER}+)*(?:(?<=-\d+)\.\d+)?)(?=(\.(?:status|spec)\b|[.[])?)`,
  'gu',
);

// The parser takes any character past ASCII for a letter. So these two let a name hold hyphens, and begin with a digit.
const [HYPHEN, LEAD] = ['\uE000', '\uE001'];
const disguise = (name: string): string => LEAD + name.replaceAll('-', HYPHEN);
const reveal = (text: string): string => text.replaceAll(LEAD, '').replaceAll(HYPHEN, '-');

/** `my-count-1` is `my-count - 1` where `my-count` is declared, and one name otherwise. */
function leadingWord(word: string, names: ReadonlySet<string>): string {
  if (names.has(word)) return disguise(word);
  const parts = word.split('-');
  for (let taken = parts.length - 1; taken > 0; taken--) {
    const [name, rest] = [parts.slice(0, taken).join('-'), parts.slice(taken).join('-')];
    const subtracts = (names.has(name) || /^\d+$/.test(name)) && (names.has(rest) || /^[\d.]+(-|$)/.test(rest));
    if (subtracts) return `${leadingWord(name, names)}-${leadingWord(rest, names)}`;
  }
  return /^([\d.]+(e\d+)?|true|false|null)$/.test(word) ? word : disguise(word);
}

/** Nothing declares the keys of a status, so a key that could be a subtraction must say which it is. */
function key(word: string, next: string | undefined, names: ReadonlySet<string>): string {
  const [, left, right = ''] = /^(.+)-([^-]+)$/.exec(word) ?? [];
  if (next === undefined ? /^[\d.]+$/.test(right) : next.length > 1 && names.has(right)) {
    throw new ExpressionError(`.${word} is ambiguous: write .${left} - ${right} to subtract, or ['${word}'] for a key`);
  }
  return `.${disguise(word)}`;
}

function call(name: string, operands: readonly jsep.Expression[]): Expression {
  return { type: 'call', name, operands: operands.map(convert) };
}

function convertCall({ callee, arguments: operands }: jsep.CallExpression): Expression {
  if (callee.type !== 'Identifier') throw new ExpressionError("values have no methods; write join(list, ','), say");
  const name = reveal(String(callee.name));
  const known = own(FUNCTIONS, name);
  if (!known) throw new ExpressionError(`unknown function "${name}"${didYouMean(name, Object.keys(FUNCTIONS))}`);
  const [least, most] = known.takes;
  if (operands.length < least || operands.length > most) throw new ExpressionError(`write it as ${known.usage}`);
  return call(name, operands);
}

function convertMember({ object, property, computed }: jsep.MemberExpression): Expression {
  const from = convert(object);
  const step: Expression = computed ? convert(property) : { type: 'value', value: reveal(String(property.name)) };
  if (from.type === 'reference') return { ...from, steps: [...from.steps, step] };
  return { type: 'call', name: '[]', operands: [from, step] };
}

function convertOperator(operator: string, ...operands: jsep.Expression[]): Expression {
  if (own(OPERATORS, operator) || LAZY.includes(operator)) return call(operator, operands);
  const hint = operator === '|' ? "; a default is written x ?? 'value', and a function as join(x, ',')" : '';
  throw new ExpressionError(`there is no operator ${operator}${hint}`);
}

/** Keeps the few forms that the language has, so that the evaluator meets no others. */
function convert(parsed: jsep.Expression | null | false): Expression {
  if (!parsed) throw new ExpressionError('a value is missing');
  const node = parsed as jsep.CoreExpression;
  switch (node.type) {
    case 'Literal':
      return { type: 'value', value: node.value };
    case 'Identifier':
      return { type: 'reference', root: reveal(node.name), steps: [] };
    case 'ArrayExpression':
      return { type: 'list', operands: node.elements.map(convert) };
    case 'MemberExpression':
      return convertMember(node);
    case 'CallExpression':
      return convertCall(node);
    case 'UnaryExpression':
      return convertOperator(node.operator, node.argument);
    case 'BinaryExpression':
      return convertOperator(node.operator, node.left, node.right);
    case 'ConditionalExpression':
      return call('?:', [node.test, node.consequent, node.alternate]);
    default:
      throw new ExpressionError('it must be one value, and an operator is missing or misplaced');
  }
}

function parse(source: string, names: ReadonlySet<string>): Expression {
  if (source.trim() === '') throw new ExpressionError('it is empty');
  const disguised = source.replace(WORDS, (all: string, dot?: string, word?: string, next?: string) => {
    // A no-break space would be read as a letter.
    if (word === undefined) return all.trim() || ' ';
    return dot ? key(word.normalize('NFC'), next, names) : leadingWord(word.normalize('NFC'), names);
  });
  let tree: jsep.Expression;
  try {
    tree = jsep(disguised);
  } catch (error) {
    const cause = reveal(messageOf(error)).replace(/\s*at character \d+$/, '');
    throw new ExpressionError(
      /^Unexpected\s*("")?$/.test(cause) ? 'it ends too soon' : cause.replace(/^./, (c) => c.toLowerCase()),
    );
  }
  return convert(tree);
}

function bracketedAt(text: string, start: number, names: ReadonlySet<string>): Exclude<Piece, string> {
  const rest = text.slice(start, start + LIMITS.expressionLength);
  const [written, source = ''] = BRACKETED.exec(rest) ?? [];
  const malformed = (cause: string): ExpressionError =>
    new ExpressionError(`malformed expression ${(written ?? rest).slice(0, 80)}: ${cause}`);
  if (written === undefined) {
    if (rest.includes('%]')) throw malformed('a quote opens and does not close');
    const isLong = text.includes('%]', start + 2);
    throw malformed(isLong ? `it has more than ${LIMITS.expressionLength} characters` : 'it has no closing %]');
  }
  try {
    return { written, expression: parse(source, names) };
  } catch (error) {
    throw error instanceof ExpressionError ? malformed(error.message) : error;
  }
}

/** Splits text at its expressions. `names` are those that the service declares. Throws an `ExpressionError`. */
export function piecesOf(text: string, names: ReadonlySet<string>): Piece[] {
  const pieces: Piece[] = [];
  let at = 0;
  for (let start = text.indexOf('[%'); start >= 0; start = text.indexOf('[%', at)) {
    const piece = bracketedAt(text, start, names);
    pieces.push(text.slice(at, start), piece);
    at = start + piece.written.length;
  }
  return [...pieces, text.slice(at)].filter((piece) => piece !== '');
}

export const hasExpression = (text: string): boolean => text.includes('[%');

/** Text that reads back as itself, whatever it holds. */
export const escaped = (text: string): string => text.replaceAll('[%', "[% '[%' %]");

export function referencesIn(expression: Expression): Reference[] {
  if (expression.type === 'value') return [];
  if (expression.type === 'reference') return [expression, ...expression.steps.flatMap(referencesIn)];
  return expression.operands.flatMap(referencesIn);
}

/** The steps of a reference, up to the first that is computed. */
export function fixedSteps({ steps }: Reference): string[] {
  const computed = steps.findIndex(({ type }) => type !== 'value');
  return steps.slice(0, computed < 0 ? undefined : computed).map((step) => String('value' in step && step.value));
}
