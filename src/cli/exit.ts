import { ApiError, Unreachable } from '../client/connection.ts';
import { formatPath } from '../model/problems.ts';
import { messageOf } from '../model/records.ts';

export const EXIT = { yes: 0, no: 1, badInput: 2, unreachable: 3 } as const;

/** A fault in a file, where its author can find it. */
export interface FileError {
  file: string;
  line: number;
  field: string;
  message: string;
}

const formatFileError = ({ file, line, field, message }: FileError): string =>
  `${file}${line > 0 ? `:${line}` : ''}: ${field ? `${field}: ` : ''}${message}`;

/** Bad arguments, or bad files. */
export class BadInput extends Error {
  readonly errors: FileError[];

  constructor(cause: string | FileError[]) {
    super(typeof cause === 'string' ? cause : cause.map(formatFileError).join('\n'));
    this.errors = typeof cause === 'string' ? [] : cause;
  }
}

export interface Failure {
  exitCode: number;
  code: string;
  message: string;
  errors?: FileError[];
}

export function failureOf(error: unknown): Failure {
  const message = messageOf(error);
  if (error instanceof BadInput) return { exitCode: EXIT.badInput, code: 'bad-input', message, errors: error.errors };
  if (error instanceof Unreachable)
    return { exitCode: EXIT.unreachable, code: 'unreachable', message: `no answer from the server: ${message}` };
  if (!(error instanceof ApiError)) return { exitCode: EXIT.no, code: 'failed', message };
  // A command that builds its own document, as `scale` does, has no file to point into.
  const causes = error.problems.map(({ path, message: cause }) => `${formatPath(path)}: ${cause}`);
  const exitCode = [400, 413, 422].includes(error.status) ? EXIT.badInput : EXIT.no;
  return { exitCode, code: error.code, message: [message, ...causes].join('\n') };
}
