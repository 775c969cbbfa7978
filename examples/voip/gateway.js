// A stateless SIP proxy, which shares calls among the PBXs in DISPATCH_LIST.
import { createHash } from 'node:crypto';
import { headersNamed, listen, parseAddress, publish } from './sip.js';

const { FAIRSLICE_ADDRESS: address, SIP_PORT: port, DISPATCH_LIST: list } = process.env;
const exchanges = list.split(',').map(parseAddress);
const VIA = `Via: SIP/2.0/UDP ${address}:${port}`;

const digest = (message, name) => createHash('sha256').update(headersNamed(message, name).join()).digest();

/** All of a call's requests go to one PBX. The Via header remembers the caller, so that the gateway need not. */
function forwardRequest(request, sender, send) {
  const exchange = exchanges[digest(request, 'Call-ID').readUInt32BE() % exchanges.length];
  const branch = `z9hG4bK${digest(request, 'Via').toString('hex', 0, 8)}`;
  const via = `${VIA};branch=${branch};caller=${sender.address}:${sender.port}`;
  send({ ...request, headers: [via, ...request.headers] }, exchange);
}

function forwardResponse(response, send) {
  const [via, ...headers] = response.headers;
  if (via?.startsWith(VIA)) send({ ...response, headers }, parseAddress(via.split(';caller=')[1]));
}

listen(
  Number(port),
  (message, sender, send) =>
    message.first.startsWith('SIP/') ? forwardResponse(message, send) : forwardRequest(message, sender, send),
  () => publish({ sip: `${address}:${port}` }),
);
