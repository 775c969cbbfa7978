import * as sdk from '@aws-sdk/client-ec2';
import { messageOf } from '../../model/records.ts';
import { NoCapacity, Unavailable } from '../driver.ts';

/** EC2 answered, and so is known not to have acted. */
export class TurnedAway extends Unavailable {}

const NO_ROOM = /^(Insufficient\w+|\w*(Instance|Vcpu|Volume)LimitExceeded|Unsupported)$/;
const BAD_CREDENTIALS = /^(RequestExpired|ExpiredToken\w*|AuthFailure)$/;
const PAGE_SIZE = 1000;

function translate(error: unknown): Error {
  const { name, $metadata: { httpStatusCode: status = 500 } = {} } = error as Partial<sdk.EC2ServiceException>;
  // A refusal by IAM goes on for a page, about the account, and members read these.
  const message = `EC2: ${name}: ${name === 'UnauthorizedOperation' ? 'its policy forbids this' : messageOf(error)}`;
  if (NO_ROOM.test(name ?? '')) return new NoCapacity(message);
  if (name === 'RequestLimitExceeded' || status === 429 || BAD_CREDENTIALS.test(name ?? ''))
    return new TurnedAway(message);
  // A mismatch means that an earlier launch got through, which the list will show.
  const isFinal = status >= 400 && status < 500 && !/^(IdempotentParameterMismatch|InvalidInstanceID)/.test(name ?? '');
  return isFinal ? new Error(message) : new Unavailable(message);
}

/** The calls that the driver makes, with their faults in its terms. */
export class Ec2Api {
  #client: sdk.EC2Client | undefined;

  constructor(private readonly config: sdk.EC2ClientConfig = {}) {}

  /** All that carry these tags, terminated ones among them for about an hour. */
  async list(tags: Record<string, string>): Promise<sdk.Instance[]> {
    const Filters = Object.entries(tags).map(([key, value]) => ({ Name: `tag:${key}`, Values: [value] }));
    const instances: sdk.Instance[] = [];
    let NextToken: string | undefined;
    do {
      const command = new sdk.DescribeInstancesCommand({ Filters, MaxResults: PAGE_SIZE, NextToken });
      const page = await this.#call((client) => client.send(command));
      if (!page.Reservations) throw new Unavailable('EC2: the answer is not a list of instances');
      instances.push(...page.Reservations.flatMap(({ Instances = [] }) => Instances));
      NextToken = page.NextToken;
    } while (NextToken);
    return instances;
  }

  async launch(request: sdk.RunInstancesCommandInput): Promise<void> {
    await this.#call((client) => client.send(new sdk.RunInstancesCommand(request)));
  }

  async tag(id: string, Key: string, Value: string): Promise<void> {
    await this.#call((client) => client.send(new sdk.CreateTagsCommand({ Resources: [id], Tags: [{ Key, Value }] })));
  }

  async terminate(id: string): Promise<void> {
    await this.#call((client) => client.send(new sdk.TerminateInstancesCommand({ InstanceIds: [id] })));
  }

  async console(InstanceId: string): Promise<Buffer> {
    const { Output = '' } = await this.#call((client) => client.send(new sdk.GetConsoleOutputCommand({ InstanceId })));
    return Buffer.from(Output, 'base64');
  }

  async rootOf(ami: string): Promise<{ device?: string; gibibytes: number }> {
    const { Images } = await this.#call((client) => client.send(new sdk.DescribeImagesCommand({ ImageIds: [ami] })));
    if (!Images?.[0]) throw new Error(`EC2 has no image ${ami} in this region`);
    const { RootDeviceName: device, BlockDeviceMappings = [] } = Images[0];
    return {
      device,
      gibibytes: BlockDeviceMappings.find(({ DeviceName }) => DeviceName === device)?.Ebs?.VolumeSize ?? 0,
    };
  }

  async #call<T>(send: (client: sdk.EC2Client) => Promise<T>): Promise<T> {
    // The SDK would repeat a launch that lacks capacity, or whose answer was lost. The runner repeats what it should.
    this.#client ??= new sdk.EC2Client({
      maxAttempts: 1,
      requestHandler: { connectionTimeout: 3000, requestTimeout: 20_000, throwOnRequestTimeout: true },
      ...this.config,
    });
    try {
      return await send(this.#client);
    } catch (error) {
      // A client keeps its credentials, and a new one looks for them again.
      if (BAD_CREDENTIALS.test((error as Error).name)) this.#client = undefined;
      throw translate(error);
    }
  }
}
