import type { Instance } from '@aws-sdk/client-ec2';
import { publishedBy } from '../cloud-init.ts';
import type { Observation, Run } from '../driver.ts';
import { TAGS } from './tags.ts';

/** An instance as EC2 lists it, with the run that it is for. */
export interface Machine extends Instance, Pick<Run, 'instance' | 'number' | 'host'> {
  id: string;
}

export function machineOf(listed: Instance): Machine {
  const tag = (key: string): string => listed.Tags?.find(({ Key }) => Key === key)?.Value ?? '';
  const id = listed.InstanceId ?? '';
  return { ...listed, id, instance: tag(TAGS.instance), number: Number(tag(TAGS.run)), host: tag(TAGS.host) };
}

export const isLive = ({ State }: Machine): boolean => State?.Name === 'pending' || State?.Name === 'running';

/** One that is merely stopped still has its volumes, and could be started again. */
export const isGone = ({ State }: Machine): boolean => State?.Name === 'shutting-down' || State?.Name === 'terminated';

/** Why EC2 itself gives up on a launch that it had accepted. */
const LAUNCH_FAILED = /^(Server\.|Client\.(VolumeLimitExceeded|InternalError|Invalid))/;

export function observationOf(machine: Machine, run: Run): Observation {
  const { id, State, StateReason: { Code = '', Message = Code } = {} } = machine;
  if (State?.Name === 'pending') return { state: 'starting' };
  if (State?.Name !== 'running') {
    if (!run.started && LAUNCH_FAILED.test(Code)) return { state: 'refused', message: `EC2: ${Message}` };
    return { state: 'exited', exitCode: Code === 'Client.InstanceInitiatedShutdown' ? 0 : undefined };
  }
  const { PrivateIpAddress: privateAddress = '', PublicIpAddress: address = privateAddress } = machine;
  return {
    state: 'running',
    ...publishedBy(run, address),
    outputs: { instanceId: id, instanceType: machine.InstanceType ?? '', privateAddress },
  };
}
