import { parseArgs } from 'node:util';
import { checkSeed, SHAPES } from './exactness.ts';

// The long run of placement against brute force: npm run test:placement -- [--from 0] [--seeds 1000]

const { values } = parseArgs({
  options: { from: { type: 'string', default: '0' }, seeds: { type: 'string', default: '1000' } },
});
for (const shape of SHAPES) {
  const outcomes = {};
  for (let i = 0; i < Number(values.seeds); i++) {
    for (const outcome of checkSeed(shape, Number(values.from) + i)) outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  }
  const counts = Object.entries(outcomes).sort(([, a], [, b]) => b - a);
  console.log(`${shape.name}: ${counts.map(([outcome, count]) => `${count} ${outcome}`).join(', ')}`);
}
