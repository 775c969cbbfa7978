import { existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { ProcessDriver } from '../../src/drivers/process.ts';
import { DiskJournal } from '../../src/runner/disk-journal.ts';
import { endInstances, isHeld, linesOf, until } from '../support/processes.ts';

// Called by the name sh, bash is in its POSIX mode, as on systems where it is /bin/sh.
describe.concurrent.each(['/bin/sh', '/bin/bash'].filter((path) => existsSync(path)))('under %s', (program) => {
  const folder = mkdtempSync(join(tmpdir(), 'fairslice-'));
  symlinkSync(program, join(folder, 'sh'));
  const root = join(folder, 'instances');
  const newDriver = (at = root) => new ProcessDriver(at, join(folder, 'sh'));
  const driver = newDriver();
  afterAll(() => {
    endInstances(folder);
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  });

  const runOf = (instance, command, { parameters = {}, directory = folder, ...more } = {}) => ({
    instance,
    number: 0,
    started: false,
    project: 'physics',
    slice: 'job',
    group: 'main',
    index: 2,
    host: 'here.h1',
    launch: { image: 'test', parameters, restart: 'never', process: { command, directory } },
    endsAt: Date.now() + 120_000,
    graceMs: 60_000,
    ...more,
  });
  const start = async (...details) => {
    const run = runOf(...details);
    await driver.start(run);
    return run;
  };
  const sh = (script) => ['sh', '-c', script];
  const node = (script) => [process.execPath, '-e', script];
  const look = async (run, by = driver) => (await by.observe([run]))[0];
  const exitOf = (run, by = driver) => until(() => look(run, by).then((seen) => seen.state === 'exited' && seen));
  const output = (run) => driver.logs(run.instance, 10_000);
  const ready = (run) => until(() => output(run));

  test("gives its own variables and the parameters, and nothing else of the runner's", async () => {
    const run = await start('env', ['env'], { parameters: { GREETING: 'ciao' } });
    await exitOf(run);
    const pairs = (await output(run)).trimEnd().split('\n');
    const env = Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/)));
    expect(env).toEqual({
      GREETING: 'ciao',
      PATH: process.env.PATH,
      HOME: join(root, 'env/home'),
      PORT: expect.stringMatching(/^\d+$/),
      FAIRSLICE_PROJECT: 'physics',
      FAIRSLICE_SLICE: 'job',
      FAIRSLICE_GROUP: 'main',
      FAIRSLICE_INDEX: '2',
      FAIRSLICE_HOST: 'here.h1',
      FAIRSLICE_ADDRESS: '',
      FAIRSLICE_OUTPUTS: join(root, 'env/run-0/outputs'),
      FAIRSLICE_FILES: join(folder, 'files/here.h1'),
    });
  });

  test('parameters and arguments arrive as text, also under names that mean something to a shell', async () => {
    const text = `$(touch spilt) \`touch spilt\`; touch spilt '"\n* \\ è`;
    const names = ['TEXT', 'IFS', 'OPTIND', 'PS4', 'BASH_ENV', 'RANDOM', 'UID', 'ends', 'run'];
    const parameters = Object.fromEntries(names.map((name) => [name, text]));
    const script = 'console.log(JSON.stringify([process.env, process.argv[1]]))';
    const run = await start('text', [...node(script), text], { parameters });
    await exitOf(run);
    expect(JSON.parse(await output(run))).toMatchObject([parameters, text]);
    expect(existsSync(join(folder, 'spilt'))).toBe(false);
  });

  test("an instance inherits none of the runner's open files", async () => {
    const journal = await DiskJournal.open(join(folder, 'journal'));
    const run = await start('files', sh('for fd in /dev/fd/*; do if [ -f $fd ]; then echo $fd; fi; done; echo looked'));
    await exitOf(run);
    await journal.close();
    expect(await output(run)).toBe('looked\n');
  });

  test('each instance can listen on the port that is reported for it', async () => {
    const server = `require('http').createServer((_, answer) => answer.end(process.env.HOME))
      .listen(process.env.PORT, '127.0.0.1', () => console.log('ready'))`;
    for (const run of await Promise.all(['web-a', 'web-b'].map((name) => start(name, node(server))))) {
      await ready(run);
      const { port } = await look(run, newDriver());
      expect(await (await fetch(`http://127.0.0.1:${port}`)).text()).toContain(run.instance);
    }
  });

  test('keeps the exit code, and both outputs of every run', async () => {
    for (const number of [0, 1]) {
      const run = await start('noisy', sh(`echo out ${number}; echo err >&2; exit 3`), { number });
      expect(await exitOf(run)).toMatchObject({ exitCode: 3 });
    }
    expect(await driver.logs('noisy', 1000)).toBe('out 0\nerr\nout 1\nerr\n');
    expect(await driver.logs('noisy', 4)).toBe('err\n');
  });

  test('says why a command cannot start', async () => {
    const run = await start('typo', ['./no-such-program']);
    expect(await exitOf(run)).toMatchObject({ exitCode: 127 });
    expect(await output(run)).toContain('no-such-program');
    await expect(start('lost', ['true'], { directory: join(folder, 'nowhere') })).rejects.toThrow(/does not exist/);
  });

  test('a run starts once, however many ask, and never after a forced stop', async () => {
    const run = runOf('once', sh('echo started'));
    await Promise.all([driver.start(run), newDriver().start(run)]);
    await exitOf(run);
    await newDriver().start(run);
    expect(await output(run)).toBe('started\n');

    const late = runOf('late', sh('echo started'));
    await driver.stop(late, true);
    await expect(driver.start(late)).rejects.toThrow(/did not start/);
    expect(await look(late)).toEqual({ state: 'absent' });
  });

  test('a new driver finds a run, and ends its whole group', async () => {
    const run = await start('family', sh(`trap '' TERM; mkfifo family; exec 4<>family; sleep 600 & echo ready; wait`));
    await ready(run);
    const heir = newDriver();
    await heir.stop(run, false);
    expect(await look(run, heir)).toMatchObject({ state: 'running' });
    expect(isHeld(join(folder, 'family'))).toBe(true);
    await heir.stop(run, true);
    await exitOf(run, heir);
    await until(() => !isHeld(join(folder, 'family')));
  });

  test('children that the command leaves behind end with it', async () => {
    const run = await start('orphan', sh('mkfifo orphan; exec 4<>orphan; sleep 600 >/dev/null 2>&1 &'));
    expect(await exitOf(run)).toMatchObject({ exitCode: 0 });
    await until(() => !isHeld(join(folder, 'orphan')));
  });

  test('a child that writes to a file of its own still gets the grace period', async () => {
    const child = `trap 'sleep 1; echo saved; exit' TERM; echo ready; while :; do sleep 1 & wait; done`;
    const run = await start('slow', sh(`(${child}) >slow 2>/dev/null; true`));
    await until(() => linesOf(join(folder, 'slow')).length > 0);
    await driver.stop(run, false);
    await exitOf(run);
    expect(readFileSync(join(folder, 'slow'), 'utf8')).toBe('ready\nsaved\n');
  });

  test('with no runner to stop it, a run ends by itself after its lease, as last extended', async () => {
    const stubborn = sh(`trap 'date +%s' TERM; while :; do sleep 1 & wait; done`);
    const run = await start('alone', stubborn, { endsAt: Date.now() + 1000, graceMs: 2000 });
    const endsAt = run.endsAt + 4000;
    await driver.extend({ ...run, endsAt });
    await exitOf(run);
    expect(Number(await output(run)) * 1000).toBeGreaterThanOrEqual(endsAt);
  });

  test('tidying removes only what is a week old and no longer leased', async () => {
    const attic = join(folder, 'attic');
    const tidier = newDriver(attic);
    for (const name of ['old', 'leased', 'recent']) {
      const run = runOf(name, ['true']);
      await tidier.start(run);
      await exitOf(run, tidier);
      if (name !== 'recent') for (const part of ['', 'home', 'log', 'run-0']) utimesSync(join(attic, name, part), 0, 0);
    }
    writeFileSync(join(attic, 'a-stray-file'), '');
    await expect(tidier.tidy(new Set(['leased']))).rejects.toThrow('ENOTDIR');
    expect(['old', 'leased', 'recent'].filter((name) => existsSync(join(attic, name)))).toEqual(['leased', 'recent']);
  });
});
