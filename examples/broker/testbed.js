// The real CLI as child processes, with all their files in one scratch folder.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

const BIN = fileURLToPath(new URL('../../bin/fairslice.js', import.meta.url));

export class Testbed {
  #folder = mkdtempSync(join(tmpdir(), 'fairslice-broker-'));
  #children = [];
  #env = {
    ...process.env,
    XDG_CONFIG_HOME: this.#folder,
    XDG_STATE_HOME: this.#folder,
    FAIRSLICE_CA: '',
    // Instances inherit this PATH, so the image finds the Node that runs the example.
    PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
  };

  /** Starts a command. It is detached so that Ctrl-C leaves the order of stopping to `close`. */
  start(args, token = this.#env.FAIRSLICE_TOKEN) {
    const options = { cwd: this.#folder, env: { ...this.#env, FAIRSLICE_TOKEN: token }, detached: true };
    const child = spawn(process.execPath, [BIN, ...args], options);
    const ended = Promise.all([once(child, 'exit'), text(child.stderr)]).then(([[code], log]) => ({ code, log }));
    const stop = () => {
      if (!child.killed) child.kill();
      return ended;
    };
    this.#children.push(stop);
    return { stdout: child.stdout, ended, stop };
  }

  async run(...args) {
    const { code, log } = await this.start(args).ended;
    if (code !== 0) throw new Error(log);
  }

  /** Starts the control plane with no runner, and gives its URL and an operator's token. */
  async up() {
    const { stdout, ended } = this.start(['up', '--json', '--port', '0', '--no-runner']);
    for await (const line of createInterface(stdout)) {
      const { url, token } = JSON.parse(line);
      if (!url) break;
      Object.assign(this.#env, { FAIRSLICE_URL: url, FAIRSLICE_TOKEN: token });
      return { url, token };
    }
    throw new Error((await ended).log);
  }

  async close() {
    for (const stop of this.#children.reverse()) await stop();
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
