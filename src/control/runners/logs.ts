import { type ApiResponse, type InstanceLog, type InstanceStatus, logsRequest } from '../../model/api.ts';
import { LIMITS } from '../../model/limits.ts';
import { plural } from '../../model/records.ts';
import { badRequest, bodyOf, type Call, Denied, notFound, okUnless } from '../api/call.ts';
import { sliceStatus } from '../documents/read.ts';
import { findOwnSlice } from '../placement/commands.ts';
import { inParallel, sha256, waitBriefly } from '../storage/items.ts';
import { unpack } from '../storage/packed.ts';
import { type AnswerItem, postErrand, readAnswers } from './errands.ts';

const MOST_INSTANCES = 32;

export async function sliceLogs(call: Call): Promise<ApiResponse> {
  const { services } = call;
  const { store } = services;
  const { group, index, bytes = 64 * 1024 } = bodyOf(call, logsRequest);
  const { instances, phase } = await sliceStatus(store, await findOwnSlice(call));
  if (instances.length === 0) throw new Denied(409, 'not-started', `the slice is ${phase}, and has no instances`);
  const chosen = instances.filter(
    (instance) => (group ?? instance.group) === instance.group && (index ?? instance.index) === instance.index,
  );
  if (chosen.length === 0) throw notFound('that instance');
  if (chosen.length > MOST_INSTANCES)
    throw badRequest(
      `that is ${plural(chosen.length, 'instance')}; choose up to ${MOST_INSTANCES} with --group and --index`,
    );

  const idOf = (instance: InstanceStatus): string => sha256(call.requestId + instance.id);
  const read = (): Promise<(AnswerItem | undefined)[]> =>
    readAnswers(
      store,
      chosen.map((instance) => ({ runner: instance.runner, id: idOf(instance) })),
    );
  const before = await read();
  const each = Math.min(bytes, Math.floor(LIMITS.logBytes / chosen.length));
  await inParallel(
    chosen.filter((_, i) => !before[i]),
    (instance) => {
      const request = { id: idOf(instance), instance: instance.id, driver: instance.driver, bytes: each };
      return postErrand(services, instance.runner, request);
    },
  );
  const answers = await waitBriefly(services, read, (items) => items.every(Boolean));
  const logs = await inParallel(chosen, async ({ group, index, host, driver }, i): Promise<InstanceLog> => {
    const answer = answers[i];
    return { group, index, host, driver, text: answer && (await unpack<string>(store, answer.text)) };
  });
  return okUnless(!answers.every(Boolean), { logs });
}
