// `npm run broker`: Figure 1 of "Dynamic Slice Creation" (PlanetLab, PDN-02-005), with one refusal.
// This file plays the operator and the two sites. The broker is in broker.js, and is told nothing of what they do.

import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client, httpTransport } from 'fairslice';
import { acquire } from './broker.js';
import { Testbed } from './testbed.js';

const SERVICE = { name: 'cache', sites: 2, resources: { cpu: 2 }, image: 'capsule', duration: '5m' };
const PATIENCE_MS = 60_000;

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const testbed = new Testbed();
const interruption = new AbortController();
let member;

async function until(what, look) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(200)) {
    interruption.signal.throwIfAborted();
    const found = await look();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** Starts a site's runner, under a token that reaches that zone alone, and waits until it has called in. */
async function serve(operator, zone, ...flags) {
  const { token } = await operator.createToken({ role: 'runner', zone });
  const since = Date.now();
  const runner = testbed.start(['runner', '--zone', zone, ...flags], token);
  const isNew = (each) => each.zone === zone && Date.parse(each.heardAt) > since;
  await until(`the runner of ${zone}`, async () => (await operator.listRunners()).some(isNew));
  return runner;
}

async function play() {
  const { url, token } = await testbed.up();
  const operator = new Client({ transport: httpTransport(url), token });
  await testbed.run('apply', '-f', beside('pool.yaml'));
  console.log(`The control plane, which is the agent, is up at ${url}.\n`);

  const [lyon] = await Promise.all(['lyon', 'padua'].map((zone) => serve(operator, zone)));
  const hosts = await until('every host to be served', async () => {
    const all = await operator.hosts.list();
    return all.every(({ state }) => state === 'open') && all;
  });
  console.log(`1. Two runners report to the agent, for ${hosts.map(({ address }) => address).join(', ')}.`);

  const ana = await operator.createToken({ project: 'overlay', user: 'ana' });
  member = new Client({ transport: httpTransport(url), token: ana.token });
  let hasChanged = false;
  for await (const [step, story] of acquire(member, SERVICE)) {
    interruption.signal.throwIfAborted();
    console.log(`${step}. ${story}${step === 5 ? '\n' : ''}`);
    if (step !== 4 || hasChanged) continue;
    hasChanged = true;
    console.log('   Meanwhile lyon takes most of its big host back, and restarts its runner with lyon.yaml.');
    await lyon.stop();
    await serve(operator, 'lyon', '--policy', beside('lyon.yaml'));
  }

  const logs = await until('the instances to speak', async () => {
    const all = await member.logs(SERVICE.name);
    return all.every(({ text }) => text) && all;
  });
  console.log(`The slice is up:\n${logs.map(({ text }) => `   ${text}`).join('')}`);
}

/** Instances outlive their runner, so the slice must end first. */
async function cleanUp() {
  try {
    for (const { metadata } of (await member?.list('Slice')) ?? []) {
      await member.delete('Slice', metadata.name);
      await member.wait(metadata.name, 'Ended', PATIENCE_MS);
    }
  } finally {
    await testbed.close();
  }
}

const interrupt = () => interruption.abort(new Error('it was interrupted'));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt);
// The reader of a pipe has left.
process.stdout.on('error', interrupt);

try {
  await play();
} catch (error) {
  console.error(`The example stopped: ${error.message}`);
  process.exitCode = 1;
}
await cleanUp();
console.log('Everything is stopped and removed.');
