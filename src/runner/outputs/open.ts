import { systemClock as clock } from '../../model/clock.ts';
import { FilesOutput } from './files.ts';
import type { Output } from './output.ts';
import type { OvnSettings } from './ovn/writer.ts';
import type { ReloadSettings } from './reloads.ts';

export interface OutputSettings {
  reloads: ReloadSettings;
  ovn?: OvnSettings;
}

/** The outputs of a runner on this machine, whose data folder is `folder`. */
export async function openOutputs(
  folder: string,
  { reloads, ovn }: OutputSettings,
  say: (message: string) => void,
): Promise<Output[]> {
  const files = new FilesOutput(folder, reloads, { clock, say });
  if (!ovn) return [files];
  const { OvnOutput } = await import('./ovn/output.ts');
  return [files, new OvnOutput({ ...ovn, clock, say })];
}
