import { instantOf, type Viewer } from '../../core/offers/view.ts';
import type { ApiResponse } from '../../model/api.ts';
import { calendarQuery, type Offers, offersQuery, type View } from '../../model/offers.ts';
import { formatInstant } from '../../model/quantity.ts';
import { must } from '../../model/records.ts';
import { ownerName } from '../access/rights.ts';
import { badRequest, bodyOf, type Call } from '../api/call.ts';
import { getItem, inForce } from '../documents/items.ts';
import { resolveZone } from '../runners/zones.ts';
import { scopeOf } from '../usage/routes.ts';
import { relay } from './commands.ts';

async function viewerOf(call: Call, view: View): Promise<Viewer & { pool: string }> {
  const { pool, project } = await scopeOf(call, view);
  await resolveZone(call, pool, view.zone ?? '');
  return { pool, project, owner: must(ownerName(call.principal), 'owner') };
}

export async function readOffers(call: Call): Promise<ApiResponse> {
  const query = bodyOf(call, offersQuery);
  const viewer = await viewerOf(call, query);
  if (query.image !== undefined) {
    const image = await getItem(call.services.store, { kind: 'Image', name: query.image });
    if (!image || !inForce(image)) throw badRequest(`unknown image "${query.image}"`);
  }
  const response = await relay(call, viewer.pool, { action: 'offers', ...query, ...viewer });
  // Only the pool has its agents at hand.
  const { reason } = response.body as Partial<Offers>;
  if (reason?.code === 'unknown-agent') throw badRequest(reason.message);
  return response;
}

export async function readCalendar(call: Call): Promise<ApiResponse> {
  const query = bodyOf(call, calendarQuery);
  const viewer = await viewerOf(call, query);
  const from = Math.max(call.services.clock.now(), instantOf(query.from) ?? 0);
  if ((instantOf(query.to) ?? Number.POSITIVE_INFINITY) <= from)
    throw badRequest(`to, ${query.to}, is not after ${formatInstant(from)}, where the calendar begins`);
  return relay(call, viewer.pool, { action: 'calendar', ...query, ...viewer });
}
