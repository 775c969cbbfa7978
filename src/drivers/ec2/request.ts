import { createHash } from 'node:crypto';
import type { _InstanceType, BlockDeviceMapping, RunInstancesCommandInput } from '@aws-sdk/client-ec2';
import { formatAmounts } from '../../model/quantity.ts';
import type { Run } from '../driver.ts';
import type { Ec2Api } from './api.ts';
import { TAGS } from './tags.ts';
import { shutdownTime, userDataOf } from './user-data.ts';

const GIBIBYTE = 2 ** 30;

/** A root volume can be larger than its image's, and no smaller. */
async function volumesFor(api: Ec2Api, ami: string, bytes = 0): Promise<BlockDeviceMapping[] | undefined> {
  if (bytes === 0) return undefined;
  const { device, gibibytes } = await api.rootOf(ami);
  const VolumeSize = Math.max(gibibytes, Math.ceil(bytes / GIBIBYTE));
  return [{ DeviceName: device, Ebs: { VolumeSize, DeleteOnTermination: true } }];
}

/** What launches a run. `owner` holds the tags that all instances of the site have. */
export async function requestFor(
  api: Ec2Api,
  run: Run,
  owner: Record<string, string>,
): Promise<RunInstancesCommandInput> {
  const { instanceType, availabilityZone, subnet, securityGroups } = run.ec2 ?? {};
  const ami = run.launch?.ec2?.ami;
  if (!ami) throw new Error('its image has no ec2 entry');
  if (!instanceType) throw new Error(`none of its host's ec2.instanceTypes holds ${formatAmounts(run.amounts)}`);
  const tags = {
    ...owner,
    Name: `${run.project}/${run.slice}/${run.group}-${run.index}`,
    [TAGS.instance]: run.instance,
    [TAGS.run]: String(run.number),
    [TAGS.host]: run.host,
    [TAGS.project]: run.project,
    [TAGS.ends]: shutdownTime(run),
  };
  const Tags = Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
  return {
    // EC2 keeps tokens apart by zone. A run never changes its zone: another placement is another instance.
    ClientToken: createHash('sha256')
      .update(JSON.stringify([owner, run.instance, run.number]))
      .digest('hex'),
    MinCount: 1,
    MaxCount: 1,
    ImageId: ami,
    InstanceType: instanceType as _InstanceType,
    Placement: availabilityZone ? { AvailabilityZone: availabilityZone } : undefined,
    SubnetId: subnet,
    SecurityGroupIds: securityGroups,
    UserData: Buffer.from(userDataOf(run)).toString('base64'),
    BlockDeviceMappings: await volumesFor(api, ami, run.amounts.disk),
    InstanceInitiatedShutdownBehavior: 'terminate',
    MetadataOptions: { HttpEndpoint: 'enabled', HttpTokens: 'required', InstanceMetadataTags: 'enabled' },
    TagSpecifications: [
      { ResourceType: 'instance', Tags },
      { ResourceType: 'volume', Tags: Tags.filter(({ Key }) => Key !== TAGS.ends) },
    ],
  };
}
