import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { parseHTML } from 'linkedom';
import { afterAll, expect, test } from 'vitest';
import { Sandbox } from '../support/cli.ts';

const box = new Sandbox();
afterAll(() => box.close());

const EXAMPLE = fileURLToPath(new URL('../../examples/simulate', import.meta.url));
const JOBS = join(EXAMPLE, 'jobs.csv');
const read = (name) => readFileSync(join(box.folder, name), 'utf8');
const rowsOf = (text) => parse(text, { columns: true });
const sum = (values) => values.reduce((a, b) => a + b, 0);
const doc = (kind, name, spec) =>
  `---\napiVersion: fairslice/v1\nkind: ${kind}\nmetadata: { name: ${name} }\nspec: ${spec}\n`;
const SWF =
  '; MaxProcs: 2\n1 50 0 30 2 -1 -1 -1 -1 -1 1 -1 -1 -1 -1 -1 -1 -1\n2 60 0 5 1 -1 -1 1 9 -1 1 7 3 -1 -1 -1 -1 -1\n';

test('every figure of the example follows from its schedule', async () => {
  const args = ['simulate', JOBS, '-f', EXAMPLE, '--until', '12h', '--schedule', 'out.csv', '--json'];
  const { code, json, stderr } = await box.run(args);
  const cpus = new Map(rowsOf(readFileSync(JOBS)).map(({ id, cpu }) => [id, Number(cpu)]));
  const rows = rowsOf(read('out.csv')).map((row) => ({
    ...row,
    wait: row.start - row.submit,
    run: row.end - row.start,
    cpuSeconds: (row.end - row.start) * row.hosts.split(' ').length * cpus.get(row.id),
  }));
  const cpuSeconds = (...projects) =>
    sum(rows.filter((row) => projects.includes(row.project)).map((row) => row.cpuSeconds));
  const near = (value) => expect.closeTo(value, 9);
  expect(Math.max(...rows.map(({ end }) => end))).toBe(43_200);
  expect(json).toMatchObject({
    jobs: cpus.size,
    started: rows.length,
    skipped: 1,
    utilization: near(cpuSeconds('physics', 'biology', 'teaching') / (24 * 43_200)),
    dynamicUtilization: near(cpuSeconds('physics', 'biology') / (20 * 43_200)),
    meanWaitS: near(sum(rows.map(({ wait }) => wait)) / rows.length),
    maxWaitS: Math.max(...rows.map(({ wait }) => wait)),
    meanBoundedSlowdown: near(
      sum(rows.map(({ wait, run }) => Math.max(1, (wait + run) / Math.max(run, 10)))) / rows.length,
    ),
  });
  const share = near(cpuSeconds('physics') / cpuSeconds('physics', 'biology'));
  expect(json.projects[0]).toMatchObject({ project: 'physics', share, target: 0.7 });
  expect([code, stderr]).toEqual([0, 'Skipped 1 job as too-long. Job 28: asks for 8h; biology allows at most 2h.\n']);
});

test('a packed SWF log needs no Topology, and takes a Policy of any name', async () => {
  const args = ['simulate', box.write('a.swf.gz', gzipSync(SWF)), '-f', '-', '--schedule', 'swf.csv'];
  const { stdout } = await box.run(args, { input: doc('Policy', 'mine', '{ halfLife: 1d }') });
  expect(read('swf.csv')).toBe('id,project,user,submit,start,end,hosts\n1,-1,-1,50,50,80,h1 h2\n2,3,7,60,80,85,h1\n');
  expect(stdout).toMatch(
    /^2 jobs: 2 started, 0 skipped\n\nCpus in use +92.86%\n.*slowdown +1.75\n.*\n3\/7 +7.69% +50.00%/s,
  );
});

test("a trace's text stays text in the schedule and in the report, which fetches nothing", async () => {
  const trace = box.write('odd.csv', 'id,submit,project,user,duration\n007,0,"=SUM(1,2)",<script>x</script>,60\n');
  await box.run(['simulate', trace, '-f', EXAMPLE, '--schedule', 'odd-out.csv', '--report', 'odd.html']);
  expect(rowsOf(read('odd-out.csv'))).toMatchObject([{ id: '007', project: "'=SUM(1,2)", user: '<script>x</script>' }]);
  const { document } = parseHTML(read('odd.html'));
  const texts = (selector) => [...document.querySelectorAll(selector)].map(({ textContent }) => textContent);
  expect(texts('figcaption b')).toEqual(['Project =SUM(1,2)', 'User =SUM(1,2)/<script>x</script>']);
  expect(texts('svg')).toHaveLength(5);
  expect(texts('script, link, [src], [href]')).toEqual([]);
  expect(read('odd.html')).not.toMatch(/NaN|undefined/);
});

test('a name that is spelt otherwise than in the files is pointed out', async () => {
  const input = 'id,submit,project,user,duration\n1,0,Physics,ana,60\n2,0,physics,Ana,60\n3,0,biology,anyone,60\n';
  const { stderr } = await box.run(['simulate', '-', '-f', EXAMPLE], { input });
  expect(stderr).toBe('Not declared, so with one share each: project Physics, user physics/Ana.\n');
});

test('a trace of which nothing starts has figures of 0, and a report', async () => {
  const input = 'id,submit,project,user,duration,gpu\n1,0,p,u,60,1\n';
  const { json } = await box.run(['simulate', '-', '-f', EXAMPLE, '--report', 'none.html', '--json'], { input });
  expect(json).toMatchObject({ started: 0, skipped: 1, utilization: 0, maxWaitS: 0, meanBoundedSlowdown: 0 });
  expect(read('none.html')).toContain('Skipped 1 job as never-fits');
});

test.concurrent.each([
  [[box.write('bad.swf', `${SWF}3 70 0\n`)], /^bad.swf:4: has 3 fields/],
  [[box.write('cut.swf.gz', gzipSync(SWF).subarray(0, 30))], /^cut.swf.gz: it is cut short/],
  [[JOBS], /does not say how large the pool is; pass a Topology/],
  [
    [JOBS, '-f', EXAMPLE, '-f', box.write('p.yaml', doc('Project', 'x', '{ parent: y }'))],
    /^p.yaml:5: spec.parent: unknown/,
  ],
  [[box.write('ok.swf', SWF), '--report', 'nowhere/r.html'], /^nowhere\/r.html: there is no such folder/],
  [['ok.swf', '--report', './ok.swf'], /it is an input, which --report would overwrite/],
])('%j is bad input, and writes nothing', async (args, message) => {
  const { code, stderr } = await box.run(['simulate', ...args, '--schedule', 'never.csv']);
  expect([code, stderr, existsSync(join(box.folder, 'never.csv'))]).toEqual([2, expect.stringMatching(message), false]);
});
