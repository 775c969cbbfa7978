// Answers every call, and counts those that end well.
import { createServer } from 'node:http';
import { headersNamed, listen, publish } from './sip.js';

const { FAIRSLICE_ADDRESS: address, PORT: port } = process.env;
let calls = 0;

function answer(request, sender, send) {
  const [method] = request.first.split(' ');
  if (method === 'ACK') return;
  const copied = ['Via', 'From', 'Call-ID', 'CSeq'].flatMap((name) => headersNamed(request, name));
  const to = headersNamed(request, 'To').map((line) => (line.includes(';tag=') ? line : `${line};tag=${process.pid}`));
  const headers = [...copied, ...to, `Contact: <sip:pbx@${address}:${port}>`, 'Content-Length: 0'];
  send({ first: 'SIP/2.0 200 OK', headers }, sender);
  if (method === 'BYE') publish({ calls: ++calls });
}

// The probe asks over TCP, on the same port number.
listen(Number(port), answer, () => createServer((_request, response) => response.end()).listen(port, address));
