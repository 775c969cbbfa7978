import { driversOf, type ImageSpec } from '../../../model/kinds/image.ts';
import type { SliceSpec } from '../../../model/kinds/slice.ts';
import type { InstanceRecord } from '../../../model/ledger.ts';
import { listChoices, type Problem, type Reason } from '../../../model/problems.ts';
import { own } from '../../../model/records.ts';
import type { Launch } from '../../../model/tickets.ts';

type Images = ReadonlyMap<string, ImageSpec>;

/** Images and parameters that a slice names and no operator has declared. Paths start at the slice's spec. */
export function undeclared(spec: SliceSpec, images: Images): Problem[] {
  return Object.entries(spec.groups).flatMap(([group, { image: name, parameters = {} }]): Problem[] => {
    if (name === undefined) return [];
    const image = images.get(name);
    if (!image)
      return [{ path: ['groups', group, 'image'], message: `unknown image "${name}" (${listChoices(images.keys())})` }];
    return Object.keys(parameters)
      .filter((parameter) => own(image.parameters, parameter) === undefined)
      .map((parameter) => ({
        path: ['groups', group, 'parameters', parameter],
        message: `image ${name} has no parameter ${parameter} (${listChoices(Object.keys(image.parameters ?? {}))})`,
      }));
  });
}

/** Why instances that have their hosts already cannot run the images of `spec`. */
export function whyNoDriver(instances: readonly InstanceRecord[], spec: SliceSpec, images: Images): Reason | undefined {
  const stranded = instances.find(({ group, driver }) => {
    const image = images.get(own(spec.groups, group)?.image ?? '');
    return image && !driversOf(image).includes(driver);
  });
  if (!stranded) return undefined;
  return {
    code: 'no-driver',
    message: `the image has no entry for ${stranded.driver}, the driver of ${stranded.host}`,
  };
}

/** What each group with an image will run. */
export function launchesOf(spec: SliceSpec, images: Images): Record<string, Launch> {
  const launches: Record<string, Launch> = {};
  for (const [group, { image: name, parameters, restart = 'never' }] of Object.entries(spec.groups)) {
    const image = name === undefined ? undefined : images.get(name);
    if (name === undefined || !image) continue;
    launches[group] = {
      image: name,
      parameters: { ...image.parameters, ...parameters },
      restart,
      process: image.process,
    };
  }
  return launches;
}
