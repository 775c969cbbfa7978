import { expect } from 'vitest';
import { document, project, slice, topology, zone } from '../support/documents.ts';
import { test } from '../support/lab-test.ts';
import { until } from '../support/processes.ts';

const withTerms = ({ spec, ...rest }, terms) => ({ ...rest, spec: { ...spec, ...terms } });

test('real processes take turns on one cpu: best effort yields, and a booking begins once that has stopped', async ({
  lab,
}) => {
  await lab.up();
  const slowToStop = `trap 'sleep 1; echo $FAIRSLICE_SLICE ends >>turns; exit' TERM; echo $FAIRSLICE_SLICE starts >>turns; while :; do sleep 1 & wait; done`;
  await lab.apply(
    topology(zone('one', 'process', 1, 1)),
    document('Policy', 'lab', { notice: '1s' }),
    project('physics'),
    lab.image('turn', slowToStop),
    withTerms(slice('spare', { image: 'turn' }), { class: 'best-effort' }),
  );
  await lab.reach('spare', 'Running');

  const startAt = new Date(Date.now() + 7000).toISOString();
  await lab.apply(withTerms(slice('booked', { image: 'turn' }), { startAt }));
  const clash = await lab.submit([
    withTerms(slice('clash'), { startAt: new Date(Date.now() + 120_000).toISOString() }),
  ]);

  expect([clash.code, JSON.stringify(clash.json)]).toEqual([1, expect.stringContaining('booked-up')]);
  await until(() => lab.lines('turns').length === 3);
  expect(lab.lines('turns')).toEqual(['spare starts', 'spare ends', 'booked starts']);
  expect(await lab.reach('spare', 'Ended')).toMatchObject({ endsAt: startAt, reason: { code: 'yielded' } });
  const { startsAt, instances } = await lab.reach('booked', 'Running');
  expect([startsAt, instances[0].startedAt >= startAt]).toEqual([startAt, true]);
});
