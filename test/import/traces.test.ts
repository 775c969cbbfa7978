import { describe, expect, test } from 'vitest';
import { parseTrace } from '../../src/import/traces.ts';

function faultsOf(name, text) {
  try {
    return parseTrace(name, text).entries;
  } catch (error) {
    return error.faults.map(({ line, field, message }) => `${line} ${field}: ${message}`);
  }
}

describe('an SWF log', () => {
  const row = ({ submit = 10, run = 30, got = 2, asked = 4, time = 60, user = 7, group = 3 } = {}) =>
    `  1 ${submit} 5 ${run} ${got} -1 -1\t${asked} ${time} -1 1 ${user} ${group} -1 -1 -1 -1 -1`;
  const entry = { id: '1', project: '3', user: '7', submitAt: 10_000, durationMs: 60_000, runtimeMs: 30_000, count: 4 };

  test('gives what was requested, and the size of the machine', () => {
    expect(parseTrace('-', `; MaxNodes: 8\r\n;MaxProcs:  64\r\n\r\n${row()}\r\n`)).toEqual({
      entries: [{ ...entry, resources: { cpu: 1 } }],
      cpus: 64,
      notes: [],
    });
  });

  test.each([
    [{ asked: -1 }, { count: 2 }],
    [{ time: -1 }, { durationMs: 30_000 }],
    [
      { user: -1, group: -1 },
      { user: '-1', project: '-1' },
    ],
    [{ submit: -1 }, { submitAt: undefined }],
    [{ run: 30.5 }, { runtimeMs: 30_500 }],
  ])('reads %o as %o', (fields, expected) => {
    expect(parseTrace('a.swf', row(fields)).entries).toMatchObject([{ ...entry, ...expected }]);
  });

  test('has each damaged row reported with its line', () => {
    const rows = [row(), row({ run: '3O' }), '4 10 5', row({ asked: 1.5 }), row({ submit: -5 }), row({ time: '1e99' })];
    expect(faultsOf('a.swf', `; MaxProcs: 4\n${rows.join('\n')}`)).toEqual([
      '3 run time: "3O" is not a number; write -1 where it is unknown',
      '4 : has 3 fields, and a job has 18',
      '5 requested processors: 1.5 is not a whole number',
      '6 submit time: -5 is negative',
      '7 requested time: 1e+99 is too large for a time in seconds',
    ]);
  });

  test('is refused past the limit, and where it has no jobs', () => {
    expect(faultsOf('a.swf', '1\n'.repeat(1_000_001))).toEqual([expect.stringMatching(/^1000001 : .* 1,000,000 jobs/)]);
    expect(faultsOf('a.swf', '; MaxProcs: 4\n')).toEqual(['1 : it has no jobs']);
  });
});

describe('a table of jobs', () => {
  const HEADER = 'id,submit,project,user,duration,runtime,count,cpu,memory';
  const entry = {
    ...{ id: '007', project: 'p', user: 'ana', submitAt: 90_000, durationMs: 5_400_000, runtimeMs: 1500, count: 2 },
    resources: { cpu: 0.5, memory: '4Gi' },
  };

  test.each([
    `${HEADER}\n007,90,p,ana,5400,1.5,2,0.5,4Gi`,
    `${HEADER}\n# a comment\n007,1m30s,p,ana,1h30m,1500ms,2,500m,4 GiB\n${HEADER}\n`,
    'Jobs of May\r\n\r\nUser;Project;Job ID;Submit time;Duration (min);Runtime;Count;CPUs;Memory (GiB)\r\nana;p;007;90;90;1,5;2;0,5;4\r\n',
  ])('reads %j', (text) => {
    expect(parseTrace('a.csv', text)).toEqual({ entries: [entry], notes: [] });
  });

  test('takes an unknown value for its default', () => {
    const { entries } = parseTrace('-', `${HEADER}\n1,0,-1,-1,60,-1,-1,-1,-1\n2,0,p,u,-1,60,,,\n`);
    const plain = { durationMs: 60_000, runtimeMs: 60_000, count: 1 };
    expect(entries).toMatchObject([{ ...plain, user: '-1' }, plain]);
    expect(entries.map(({ resources }) => resources)).toEqual([{ cpu: 1 }, { cpu: 1 }]);
  });

  test('reads dates as seconds since 1970, and says what it ignored or found twice', () => {
    const text =
      'id,submit,project,user,duration,runtme\n1,2026-03-01T10:00:00Z,p,u,5m,1\n1,2026-03-01 11:00:30+01:00,p,u,5m,1';
    const { entries, notes } = parseTrace('a.csv', text);
    expect(entries.map(({ submitAt }) => submitAt / 1000)).toEqual([1_772_359_200, 1_772_359_230]);
    expect(notes).toEqual([
      expect.stringMatching(/^Ignored: runtme\./),
      expect.stringMatching(/id is used again in 1 row/),
    ]);
  });

  test.each([
    ['2,0,p,u,soon,,,,', /^3 duration: "soon" is not a quantity/],
    ['2,-5,p,u,60,,,,', /^3 submit: "-5" is negative/],
    ['2,2026-03-01,p,u,60,,,,', /^3 submit: "2026-03-01" is a date/],
    ['2,0,p,,60,,,,', /^3 user: is empty/],
    ['2,0,p,u,01:30,,,,', /^3 duration: .* could be hours or minutes/],
    ['2,0,p,u,60,,1.5,,', /^3 count: 1.5 is not a whole number/],
    ['2,0,p,u,60,,,,4096', /^3 memory: 4096 is missing its unit/],
    ['2,0,p,u,60', /^3 runtime: is missing: the row ends after 5 cells/],
    ['2,0,p,u,60,1,5,1,1,1Gi', /^3 : has more cells than the header/],
  ])('reports the row %s', (row, fault) => {
    expect(faultsOf('a.csv', `${HEADER}\n1,0,p,u,60,,,,\n${row}\n`)).toEqual([expect.stringMatching(fault)]);
  });

  test('names the columns that it lacks', () => {
    expect(faultsOf('a.csv', 'id,submit,user\n1,0,u')).toEqual([
      expect.stringMatching(/^1 : there is no project or duration/),
    ]);
  });
});
