import type { Reason } from '../../../model/problems.ts';
import type { Demand } from '../../placement/demand.ts';
import { place } from '../../placement/place.ts';
import { cordonOver } from '../../pool/cordons.ts';
import type { PoolState } from '../../pool/state.ts';
import type { Host } from '../../zones/tree.ts';

/** Where cordons are what a slice waits for: it would fit now but for them, or it cannot fit while they stand. */
export function whyCordoned(state: PoolState, demands: readonly Demand[]): Reason | undefined {
  const { cordons, layout } = state;
  if (cordons.size === 0) return undefined;
  const placement =
    place(demands, { room: layout.free, open: (host) => state.runnerOf(host) !== undefined }) ??
    (place(demands, { room: layout.empty, open: (host) => !cordonOver(cordons, host) })
      ? undefined
      : place(demands, { room: layout.empty, open: () => true }));
  const hosts: Host[] = [...(placement?.values() ?? [])].flat();
  const cordon = hosts.map((host) => cordonOver(cordons, host)).find(Boolean);
  if (!cordon) return undefined;
  const { address, reason } = cordon;
  return {
    code: 'cordoned',
    message: `it fits only with cordoned hosts, such as ${address}${reason ? ` (${reason})` : ''}`,
  };
}
