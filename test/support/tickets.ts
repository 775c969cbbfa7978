/** The claims of a ticket set for `count` instances of one cpu on a host of two, good from 990 s to 2,000 s. */
export const ticketClaims = ({ uid = 'a', count = 1, driver = 'process', host = 'h1', ...rest } = {}) => ({
  ...{ aud: 'here', sub: 'ana', iat: 990, exp: 2000, redeemBy: 1100, graceSeconds: 5 },
  ...{ pool: 'lab', project: 'physics', slice: uid, uid, attempt: 1, groups: { main: { amounts: { cpu: 1000 } } } },
  tickets: [
    {
      id: 't',
      host,
      driver,
      capacity: { cpu: 2000 },
      instances: Array.from({ length: count }, (_, serial) => ({ serial, group: 'main', index: serial })),
    },
  ],
  ...rest,
});

/** The ticket with other claims under the same signature. */
export function altered(jws, change) {
  const [header, payload, signature] = jws.split('.');
  const claims = JSON.parse(Buffer.from(payload, 'base64url').toString());
  const changed = Buffer.from(JSON.stringify({ ...claims, ...change })).toString('base64url');
  return [header, changed, signature].join('.');
}
