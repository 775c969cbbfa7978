import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { totalAt } from '../../../src/core/fair-share/usage.ts';
import { costOf } from '../../../src/core/pool/funding.ts';
import { listFunded } from '../../../src/core/scheduler/leases/funding.ts';
import { ticketSetsOf } from '../../../src/core/tickets/ticket-sets.ts';
import { sliceSpec } from '../../../src/model/kinds/slice.ts';
import { HOUR, MINUTE } from '../../../src/model/quantity.ts';
import { deleted, Pool, policy, project, renew, slice, topology, updated } from './pool.ts';

const poolOf = (cpu, home) =>
  new Pool(topology(cpu), policy({ weights: { cpu: 1 } }), project('p', home), project('q'), project('r'));

function funded(options, funding = { p: '25%', q: '75%' }) {
  const input = slice('s', options);
  return { ...input, document: { ...input.document, spec: { ...input.document.spec, funding } } };
}

function agreedTo(input, funders = ['q'], more = {}) {
  const consentOf = (funder) => ({ by: 'mo', agreed: { ...costOf(input.document.spec, funder), ...more } });
  return { ...updated(input), consents: Object.fromEntries(funders.map((each) => [each, consentOf(each)])) };
}

const totals = ({ state, context }) =>
  Object.fromEntries([...state.accounts].map(([key, account]) => [key, totalAt(account, context.now)]));

describe('a funded slice', () => {
  test('holds nothing and holds up nobody until every funder agrees', () => {
    const [pool, input] = [poolOf(4), funded({ cpu: 4 }, { p: 0.2, q: 0.3, r: 0.5 })];
    pool.settle(input);
    expect(pool.explain('s').reason).toEqual({ code: 'awaiting-consent', message: 'it awaits the consent of q, r' });
    pool.settle(agreedTo(input), slice('other', { owner: 'bo' }));
    expect([pool.slices.s.reason.message, pool.running()]).toEqual(['it awaits the consent of r', ['other']]);
    expect(['q', 'r'].map((each) => listFunded(pool.state, each).items[0].consent)).toEqual(['agreed', 'awaited']);
    pool.settle(agreedTo(input, ['q', 'r']));
    expect(pool.runUntil(HOUR).running()).toEqual(['s']);
  });

  test('is rejected by a refusal', () => {
    const [pool, input] = [poolOf(4), funded()];
    pool.settle(input);
    const q = { by: 'mo', refused: costOf(input.document.spec, 'q'), reason: 'no budget' };
    pool.settle({ ...updated(input), consents: { q } });
    expect(pool.slices.s).toMatchObject({
      phase: 'Rejected',
      reason: { message: 'mo of q refused to fund it: no budget' },
    });
  });

  test('charges each its part, and the whole in sum', () => {
    const check = (first, second, minutes) => {
      const parts = { p: first / 100, q: second / 100, r: (100 - first - second) / 100 };
      const [pool, input] = [poolOf(4), funded({ count: 3 }, parts)];
      pool.settle(input);
      pool.settle(agreedTo(input, ['q', 'r']));
      pool.at(minutes * MINUTE).settle(deleted(input));
      const part = (name) => expect.closeTo(3 * minutes * 60 * parts[name], 6);
      expect(totals(pool.at(2 * HOUR))).toEqual({ 'p/ana': part('p'), 'q/ana:p': part('q'), 'r/ana:p': part('r') });
    };
    const upTo = (max) => fc.integer({ min: 1, max });
    fc.assert(fc.property(upTo(49), upTo(49), upTo(59), check), { seed: 1, numRuns: 30 });
  });

  test('needs consent again to grow or last longer, and runs on meanwhile', () => {
    const [pool, input, larger] = [poolOf(4), funded({ count: 2 }), funded({ count: 3 })];
    pool.settle(input);
    pool.settle(agreedTo(input));
    pool.settle(updated(larger));
    expect([pool.status('s'), pool.hosts('s').length]).toEqual(['Running: awaiting-consent', 2]);
    expect(pool.take(renew('s', 2 * HOUR)).refusal.code).toBe('awaiting-consent');
    pool.settle(agreedTo(larger, ['q'], { durationMs: 2 * HOUR }));
    expect([pool.status('s'), pool.hosts('s').length]).toEqual(['Running: running', 3]);
    expect(pool.take(renew('s', 9 * HOUR))).toEqual({ endsAt: 2 * HOUR });
    expect(pool.take(updated(funded({ count: 3 }, { p: '50%', q: '50%' }))).refusal.code).toBe('fixed-by-grant');
  });

  test("draws on its own project's quota alone, in full", () => {
    const pool = poolOf(8, { mode: 'static', quota: { cpu: 2 } });
    expect(pool.take(funded({ cpu: 4 })).refusal.code).toBe('exceeds-quota');
  });

  test.each([
    ['q', ['rival']],
    ['none', ['s']],
  ])('waits for the turn of its worst funder, where %s has used much', (heavy, first) => {
    const [pool, input] = [poolOf(4), funded({ cpu: 4 })];
    pool.settle(project('none'), slice('past', { project: 'r', cpu: 1 }), slice('busy', { project: heavy, cpu: 3 }));
    pool.submit(MINUTE, input, slice('rival', { project: 'r', cpu: 4 }));
    pool.settle(agreedTo(input));
    expect(pool.runUntil(HOUR).running()).toEqual(first);
  });

  test('keeps its funders from being deleted, and must name real ones and its own project', () => {
    const pool = poolOf(4);
    expect(pool.take(funded({}, { p: 0.5, x: 0.5 })).refusal.code).toBe('unknown-project');
    expect(pool.take(funded({}, { q: 1 })).refusal.code).toBe('no-own-part');
    pool.take(funded());
    expect(pool.take(deleted(project('q'))).refusal.message).toBe('q is a funder of p/s');
  });

  test.each([
    [{ p: '33.3%', q: '33.3%', r: '33.3%' }, 'has parts that sum to 99.9%, not 100%'],
    [{ p: '100%', q: 0 }, 'must be more than 0%'],
    [{ p: 60, q: '40%' }, '60 is above 1; for percent write 60%'],
    [{ p: 0.1, q: 0.2, r: '70%' }, undefined],
  ])('checks the parts %j', (funding, message) => {
    expect(sliceSpec.safeParse(funded({}, funding).document.spec).error?.issues[0].message).toBe(message);
  });
});

describe('a hand-over', () => {
  test('moves the charge from that moment, and issues the tickets anew', () => {
    const pool = poolOf(4);
    pool.settle(slice('s', { cpu: 2 }));
    pool.at(10 * MINUTE).take(updated(slice('s', { cpu: 2, owner: 'bo' })));
    expect(pool.slices.s.lease.ticketedIn).toBe(pool.context.seq - 1);
    expect(ticketSetsOf('lab', pool.slices.s, 0)).toMatchObject([{ sub: 'bo' }]);
    expect(totals(pool.runUntil(HOUR).at(2 * HOUR))).toEqual({ 'p/ana': 1200, 'p/bo': 6000 });
  });

  test("voids the old owner's tickets for a bearer", () => {
    const pool = poolOf(4);
    const redeem = (owner) => ({ type: 'command', command: { action: 'redeem', uid: 's', attempt: 1, owner } });
    pool.settle(slice('s', { launch: 'manual' }));
    pool.settle(updated(slice('s', { launch: 'manual', owner: 'bo' })));
    expect(pool.take(redeem('ana')).refusal.code).toBe('handed-over');
    expect(pool.take(redeem('bo'))).toEqual({ endsAt: HOUR });
  });
});
