import { expect, test } from 'vitest';
import { servingOf } from '../../../src/core/tickets/groups.ts';

const instance = (index, rest) => ({ index, phase: 'Running', address: `10.0.0.${index}`, port: 80, ...rest });

test('a group lists its ready instances in order, and no others', () => {
  const instances = [
    instance(3, { address: 'fd00::3', outputs: { id: 3 } }),
    instance(0, { ready: false }),
    instance(1, { phase: 'Lost' }),
    instance(2, { outputs: { id: 2 }, ports: { sip: { protocol: 'udp', address: '10.0.0.2', port: 5060 } } }),
  ];
  expect(servingOf(instances)).toMatchObject({
    ready: 2,
    endpoint: '10.0.0.2:80',
    endpoints: ['10.0.0.2:80', '[fd00::3]:80'],
    ports: { sip: { port: 5060, endpoints: ['10.0.0.2:5060'] } },
    outputs: { id: 2 },
  });
});

test('the active instance speaks for a group with roles', () => {
  expect(servingOf([instance(0, { role: 'backup' }), instance(1, { role: 'active' })]).address).toBe('10.0.0.1');
});

test('a group with nothing ready has no lists, so that its dependents keep what they have', () => {
  expect(servingOf([instance(0, { phase: 'Ticketed' })])).toEqual({ ready: 0 });
});
