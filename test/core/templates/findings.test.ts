import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Inspection, NO_FINDINGS } from '../../../src/core/templates/findings.ts';
import { SEEDED } from '../trees.ts';
import { tree } from './pool.ts';

const TEMPLATES = ['s', 't'];
const counts = fc.tuple(...TEMPLATES.map(() => fc.constantFrom(0, 0, 1, 15, 25)));
const step = fc.record({
  zone: fc.constantFrom('', 'a', 'b', 'a.h1', 'b.h10'),
  counts,
  time: fc.integer({ min: 1, max: 4 }),
});

test('however changes and short runs interleave, each template ends up listing its true problems, or 20 of them', () => {
  const property = fc.property(fc.array(step, { maxLength: 8 }), (steps) => {
    const truth = new Map();
    let findings = NO_FINDINGS;
    const run = (zones, time) => {
      const inspection = new Inspection(findings, tree, zones, TEMPLATES.length);
      for (const host of inspection.waiting.slice(0, time))
        inspection.record(host, [{ problems: truth.get(host.address) ?? [] }]);
      findings = inspection.findings();
    };
    for (const [turn, { zone, counts, time }] of steps.entries()) {
      for (const { address: host } of tree.hostsIn(tree.zone(zone))) {
        const problemsOf = (template, i) =>
          Array.from({ length: counts[i] }, (_, n) => ({ template, host, message: `${turn}.${n}` }));
        truth.set(host, TEMPLATES.flatMap(problemsOf));
      }
      run([zone], time);
    }
    for (let runs = 0; runs < 20; runs++) run([], 1);

    expect(findings.waiting).toEqual([]);
    for (const name of TEMPLATES) {
      const [listed, real] = [findings.problems, [...truth.values()].flat()].map((problems) =>
        problems.filter(({ template }) => template === name),
      );
      expect(new Set(listed.filter((problem) => real.includes(problem))).size).toBe(Math.min(20, real.length));
      expect(listed).toHaveLength(Math.min(20, real.length));
    }
  });
  fc.assert(property, SEEDED);
});
