import * as sdk from '@aws-sdk/client-ec2';
import { freePorts, Peer } from '../peer.ts';

export const MOTO = ['moto_server'];
export const REGION = 'eu-west-1';

/** Settings for a client of whatever listens on that loopback port. */
export const clientAt = (port, more) => ({
  endpoint: `http://127.0.0.1:${port}`,
  region: REGION,
  credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
  defaultsMode: 'standard',
  ...more,
});

/** moto's EC2, with one image. `ec2` is a client that goes straight to it. */
export async function startMoto() {
  const peer = new Peer('moto', { MOTO_EC2_LOAD_DEFAULT_AMIS: 'true' });
  const [port] = await freePorts(1);
  peer.start('moto', 'moto_server', ['--host', '127.0.0.1', '--port', String(port)]);
  const ec2 = new sdk.EC2(clientAt(port, { maxAttempts: 1 }));
  const { Images } = await peer.until(() => ec2.describeImages({ Owners: ['amazon'] }));

  /** Each with its tags as a map. */
  async function instances(tags = {}) {
    const Filters = Object.entries(tags).map(([key, value]) => ({ Name: `tag:${key}`, Values: [value] }));
    const { Reservations } = await ec2.describeInstances({ Filters });
    return Reservations.flatMap(({ Instances }) => Instances).map((instance) => ({
      ...instance,
      tags: Object.fromEntries((instance.Tags ?? []).map(({ Key, Value }) => [Key, Value])),
    }));
  }
  const running = async (tags) => (await instances(tags)).filter(({ State }) => State.Name === 'running');
  return { port, ec2, ami: Images[0].ImageId, instances, running, close: () => peer.close() };
}

/** What a request to EC2 asks. */
export const formOf = ({ body }) => Object.fromEntries(new URLSearchParams(String(body)));
export const isCall = (action) => (request) => formOf(request).Action === action;

export const ec2Error = (status, code) => ({
  status,
  headers: { 'content-type': 'text/xml' },
  body: `<Response><Errors><Error><Code>${code}</Code><Message>so says the test</Message></Error></Errors></Response>`,
});
