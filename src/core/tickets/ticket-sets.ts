import { isWanted, type SliceRecord } from '../../model/ledger.ts';
import { SECOND } from '../../model/quantity.ts';
import { groupBy, must, own } from '../../model/records.ts';
import type { TicketSet } from '../../model/tickets.ts';
import { asGranted, delegationClaims } from '../delegation/claims.ts';
import { earlierLaunches, heldBack, ticketedLaunch } from '../pool/rollout.ts';
import { resourcesOf } from './resources.ts';

/** The claims to sign for a slice: one set for each runner that should be running some of it. */
export function ticketSetsOf(pool: string, slice: SliceRecord, issuedAt: number): TicketSet[] {
  const { uid, attempt, lease } = slice;
  if (!lease) return [];
  const held = heldBack(slice);
  const wanted = asGranted(slice).instances.filter(isWanted);
  return [...groupBy(wanted, ({ runner }) => runner)].map(([runner, instances]) => ({
    aud: runner,
    sub: slice.owner,
    iat: Math.floor(issuedAt / SECOND),
    startsAt: lease.startsAt && lease.startsAt / SECOND,
    class: slice.spec.class,
    exp: lease.endsAt / SECOND,
    redeemBy: (lease.withheld ? lease.endsAt : lease.redeemBy) / SECOND,
    graceSeconds: lease.graceMs / SECOND,
    pool,
    project: slice.project,
    slice: slice.name,
    uid,
    attempt,
    entry: lease.ticketedIn,
    ...delegationClaims(slice),
    groups: Object.fromEntries(
      instances.map(({ group, amounts }) => {
        const failoverMs = own(slice.spec.groups, group)?.active && lease.failoverMs;
        return [group, { amounts, resources: resourcesOf(amounts), launch: ticketedLaunch(slice, group), failoverMs }];
      }),
    ),
    earlier: earlierLaunches(slice),
    tickets: [...groupBy(instances, ({ host }) => host)].map(([host, onHost]) => {
      const { driver, hostCapacity, hostIp } = must(onHost.at(-1), 'instance');
      return {
        id: `${uid}.${attempt}.${host}`,
        host,
        ip: hostIp,
        driver,
        capacity: hostCapacity,
        instances: onHost.map(({ serial, group, index, promotion, openstack, ec2 }) => ({
          serial,
          group,
          index,
          openstack,
          ec2,
          earlier: held.get(serial),
          promotion: promotion && { term: promotion.term, candidacy: promotion.candidacy },
        })),
      };
    }),
  }));
}
