import { ApiError } from '../../client/connection.ts';
import { CutOff, type Run } from '../../drivers/driver.ts';
import type { CreateRequest } from '../../drivers/openstack/request.ts';
import { formatAmounts, parseAmounts } from '../../model/quantity.ts';
import { messageOf } from '../../model/records.ts';
import type { Credentials } from '../../openstack/credentials.ts';
import { ignoring } from '../../openstack/http.ts';
import { OpenStackSession } from '../../openstack/session.ts';
import { queuedIdsIn, toNovaIds } from './ids.ts';
import type { Post } from './queues.ts';
import { REQUEST_KEY } from './views.ts';

/** What is kept of a create until its turn comes. No token is among it. */
export interface Sealed {
  server: CreateRequest['server'];
  hints: object;
  microversion: string;
  trust: string;
}

/** Any no but this one comes of a change to the slice, which the next orders bring. */
function finalOrCutOff(error: unknown): never {
  if (error instanceof ApiError && error.status === 404) throw error;
  throw new CutOff(`its create request could not be fetched: ${messageOf(error)}`);
}

/** The create that a run stands for, to be made as the user who asked for it. Any runner of the cloud can boot it. */
export async function requestOf(run: Run, { client, runner }: Post, credentials: Credentials): Promise<CreateRequest> {
  const { project, slice, owner = '', instance, amounts } = run;
  const { request, flavor, resources } = await client
    .request(runner, { project, slice, owner, instance })
    .catch(finalOrCutOff);
  // Its owner can edit the slice while it waits.
  const needed = parseAmounts(resources);
  if (Object.entries(needed).some(([name, amount]) => (amounts[name] ?? 0) < amount))
    throw new Error(`its flavor needs ${formatAmounts(needed)}, and its ticket gives ${formatAmounts(amounts)}`);

  const { server, hints, microversion, trust }: Sealed = JSON.parse(request);
  const auth = { identity: credentials.auth.identity, scope: { 'OS-TRUST:trust': { id: trust } } };
  const session = new OpenStackSession({ ...credentials, auth });
  if (!(await session.login().catch(ignoring(401, 403, 404)))) {
    // Keystone says the same of a trust that is gone as of the runner's own password, which is no fault of this server's.
    await new OpenStackSession(credentials).login();
    throw new Error(`${owner} has withdrawn the trust, or no longer has the roles that it was asked for with`);
  }
  const written = JSON.stringify(hints);
  const named = await Promise.all(queuedIdsIn(written).map((id) => client.list(runner, project, id))).catch(
    finalOrCutOff,
  );
  return {
    server: { ...server, metadata: { ...server.metadata, [REQUEST_KEY]: slice } },
    hints: JSON.parse(toNovaIds(written, named.flat())),
    flavor,
    session,
    microversion,
  };
}
