export const PING = 'Ping.ping.example.com';

export const ping = (name, spec = {}, metadata = {}) => ({
  apiVersion: 'ping.example.com/v1alpha1',
  kind: 'Ping',
  metadata: { name, ...metadata },
  spec,
});
