import type { Writable } from 'node:stream';

export interface WindowSize {
  rows: number;
  cols: number;
}

export interface SessionRequest {
  /** A line for the instance's own `sh`. Without one, an interactive shell. */
  command?: string;
  terminal?: WindowSize & { term: string };
}

/** A process that a member has started within her running instance. */
export interface Session {
  input: Writable;
  /** With a terminal, errors are part of the output. */
  output: AsyncIterable<{ data: Buffer; isError: boolean }>;
  resize(size: WindowSize): Promise<void>;
  /** Once the output has ended. None where the instance ended under it. */
  exitCode(): Promise<number | undefined>;
  /** The member has gone. */
  hangUp(): Promise<void>;
}
