export const FACTS = {
  name: 'web',
  tenantId: 'keystone',
  userId: '5ca1ab1e',
  roles: ['member'],
  reservationId: 'r-1',
  flavor: { id: 'small', name: 'small', vcpus: 1, ram: 128, disk: 1, ephemeral: 0, swap: 0, extraSpecs: {} },
  metadata: {},
  tags: [],
};
