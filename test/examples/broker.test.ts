import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { Sandbox } from '../support/cli.ts';

const EXAMPLE = fileURLToPath(new URL('../../examples/broker/figure-1.js', import.meta.url));

test('in Figure 1 a site refuses, the broker chooses again, and the slice comes up and leaves nothing', async () => {
  const sandbox = new Sandbox();
  onTestFinished(() => sandbox.close());
  const options = { cwd: sandbox.folder, env: { ...sandbox.env, TMPDIR: sandbox.folder } };

  const { stdout } = await promisify(execFile)(process.execPath, [EXAMPLE], options);

  expect(stdout.match(/^\d(?=\. )/gm).join('')).toBe('123452345');
  expect(stdout).toMatch(/^5\. No lease: .*lyon\.big refused its ticket/m);
  const instances = [...stdout.matchAll(/pid (\d+) serves on (\S+)/g)];
  expect(instances.map(([, , host]) => host).sort()).toEqual(['lyon.small', 'padua.one']);
  for (const [, pid] of instances) expect(() => process.kill(Number(pid), 0)).toThrow('ESRCH');
  expect(readdirSync(sandbox.folder)).toEqual([]);
}, 200_000);
