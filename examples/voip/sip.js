// The little of SIP over UDP that the PBX and the gateway need.
import { createSocket } from 'node:dgram';
import { renameSync, writeFileSync } from 'node:fs';

const END_OF_HEADERS = '\r\n\r\n';

function parse(datagram) {
  const [head, ...body] = String(datagram).split(END_OF_HEADERS);
  const [first, ...headers] = head.split('\r\n');
  return { first, headers, body: body.join(END_OF_HEADERS) };
}

export const headersNamed = ({ headers }, name) =>
  headers.filter((line) => line.toLowerCase().startsWith(`${name.toLowerCase()}:`));

export function parseAddress(text) {
  const colon = text.lastIndexOf(':');
  return { address: text.slice(0, colon), port: Number(text.slice(colon + 1)) };
}

/** Calls `onMessage(message, sender, send)` for each datagram. */
export function listen(port, onMessage, onListening) {
  const socket = createSocket('udp4');
  const send = ({ first, headers, body = '' }, to) =>
    socket.send([first, ...headers].join('\r\n') + END_OF_HEADERS + body, to.port, to.address);
  socket.on('message', (datagram, sender) => onMessage(parse(datagram), sender, send));
  socket.bind(port, process.env.FAIRSLICE_ADDRESS, onListening);
}

/** Puts values in the instance's status. */
export function publish(outputs) {
  const path = process.env.FAIRSLICE_OUTPUTS;
  writeFileSync(`${path}.new`, JSON.stringify(outputs));
  renameSync(`${path}.new`, path);
}
