import { demandsOf } from '../src/core/placement/demand.ts';
import { place } from '../src/core/placement/place.ts';
import { Room } from '../src/core/zones/room.ts';
import { ZoneTree } from '../src/core/zones/tree.ts';
import type { FunctionName } from '../src/model/kinds/slice.ts';
import { resourcesOf } from './alibaba.ts';
import type { Sizes } from './capacity.ts';

/** The GPUs that are given out when each pod in turn is placed for good, or passed over. */
export function gpusAllocated(hosts: readonly Sizes[], pods: readonly Sizes[], name?: FunctionName): number {
  const tree = new ZoneTree({ hosts: hosts.map((sizes, i) => ({ name: `h${i}`, resources: resourcesOf(sizes) })) });
  const ground = { room: new Room(tree), open: () => true };
  let gpus = 0;
  for (const pod of pods) {
    const demands = demandsOf({ groups: { pod: { resources: resourcesOf(pod) } }, placement: { function: name } });
    const [host] = place(demands, ground)?.get('pod') ?? [];
    if (!host) continue;
    for (const { amounts } of demands) ground.room.take(host, amounts, 1);
    gpus += pod.gpu ?? 0;
  }
  return gpus;
}
