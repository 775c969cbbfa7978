import { parseArgs } from 'node:util';
import { hunt, MUTANTS } from './mutants.ts';
import { simulateNova } from './nova.ts';
import { simulate as simulateSites } from './simulation.ts';

const { values } = parseArgs({
  options: {
    seed: { type: 'string' },
    from: { type: 'string', default: '1' },
    mutants: { type: 'boolean' },
    nova: { type: 'boolean' },
    seeds: { type: 'string', default: '300' },
  },
});

const simulate = values.nova ? simulateNova : simulateSites;
const again = `npm run test:faults --${values.nova ? ' --nova' : ''}`;

function count(flag) {
  if (/^\d+$/.test(values[flag])) return Number(values[flag]);
  console.error(`--${flag} takes a whole number`);
  return process.exit(2);
}

async function replay(seed) {
  const { violation, history } = await simulate(seed);
  console.log(`${history()}\n\nseed ${seed}: ${violation ?? 'no violation'}`);
  return !violation;
}

async function explore(from, seeds) {
  const began = Date.now();
  const totals = new Map();
  let failed = 0;
  for (let seed = from; seed < from + seeds; seed++) {
    const { violation, tally } = await simulate(seed);
    for (const [what, times] of tally) totals.set(what, (totals.get(what) ?? 0) + times);
    if (violation) console.log(`seed ${seed}: ${violation}\n  replay it with: ${again} --seed ${seed}`);
    failed += violation ? 1 : 0;
    if ((seed - from + 1) % 500 === 0) console.error(`${seed - from + 1} of ${seeds} seeds`);
  }
  for (const [what, times] of [...totals].sort()) console.log(`${String(times).padStart(10)}  ${what}`);
  console.log(`seeds ${from} to ${from + seeds - 1}, in ${Math.round((Date.now() - began) / 1000)} s`);
  console.log(`seeds: ${seeds - failed} passed, ${failed} failed`);
  return failed === 0;
}

async function breakTheProduct(seeds) {
  let missed = 0;
  for (const mutant of MUTANTS) {
    const caught = await hunt(mutant, seeds);
    console.log(
      `${mutant.danger}: ${caught ? `caught at seed ${caught.seed}: ${caught.violation.split('\n')[0]}` : `MISSED in ${seeds} seeds`}`,
    );
    missed += caught ? 0 : 1;
  }
  console.log(`mutants: ${MUTANTS.length - missed} passed, ${missed} failed`);
  return missed === 0;
}

function run() {
  if (values.seed !== undefined) return replay(count('seed'));
  return values.mutants ? breakTheProduct(count('seeds')) : explore(count('from'), count('seeds'));
}

process.exitCode = (await run()) ? 0 : 1;
