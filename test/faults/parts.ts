// The part of the checker that judges delegation. It reads each chain for itself.

const isWanted = ({ phase }) => phase === 'Ticketed' || phase === 'Running';
const isOver = ({ phase }) => ['Ended', 'Failed', 'Rejected'].includes(phase);
const cpusOf = (instances) => instances.reduce((sum, { amounts }) => sum + amounts.cpu, 0);
const claimsOf = (jws) => JSON.parse(Buffer.from(jws.split('.')[1], 'base64url').toString());

export class PartChecker {
  /** By the uid of their slice, the uids of the parts that were redeemed. */
  #families = new Map();
  /** By ticket: how many leases the ledger gave it, less those that its redeemers were told of. */
  #untold = new Map();

  constructor(world) {
    this.world = world;
  }

  /** `slices` is as it stands after the entry. */
  entry({ changes }, slices) {
    const changed = changes.flatMap(({ slice }) => slice ?? []);
    for (const { uid, part } of changed.filter(({ part }) => part)) {
      const family = this.#families.get(part.of) ?? new Set();
      if (!family.has(uid)) {
        this.world.count('part redeemed');
        this.#untold.set(part.presented.ticket, (this.#untold.get(part.presented.ticket) ?? 0) + 1);
      }
      this.#families.set(part.of, family.add(uid));
    }
    for (const uid of new Set(changed.map((slice) => slice.part?.of ?? slice.uid))) {
      const parts = [...(this.#families.get(uid) ?? [])].map((each) => slices.get(each));
      if (parts.length > 0) this.#checkFamily(slices.get(uid), parts);
    }
  }

  acknowledged(ticket) {
    this.world.expect(this.#untold.get(ticket) > 0, () => 'a part was acknowledged more often than it was leased');
    this.#untold.set(ticket, this.#untold.get(ticket) - 1);
  }

  #checkFamily(slice, parts) {
    const expect = (holds, fault) => this.world.expect(holds, () => `${slice.project}/${slice.name} ${fault}`);
    const used = parts.filter(({ instances }) => instances.some((each) => isWanted(each) || each.startedAt));
    const tickets = used.map(({ part }) => part.presented.ticket);
    expect(new Set(tickets).size === tickets.length, 'has a part with two leases');
    const taken = [...used.flatMap(({ instances }) => instances), ...slice.instances.filter(isWanted)];
    for (const host of new Set(taken.map((each) => each.host))) {
      const granted = slice.instances.filter((each) => each.host === host && !each.dropped);
      const whole = granted.reduce((sum, { group }) => sum + 1000 * Number(group.slice('cpu'.length)), 0);
      expect(cpusOf(taken.filter((each) => each.host === host)) <= whole, `gives out more of ${host} than it held`);
    }
    for (const { uid, phase, project, lease, instances, part } of parts) {
      const { exp, groups } = claimsOf(part.presented.ticket.split('~').at(-1));
      const isSigned = ({ group, host, amounts }) =>
        groups[group].hosts[host] && groups[group].amounts.cpu === amounts.cpu;
      expect(instances.every(isSigned) && project === slice.project, 'has a part that is not what was signed');
      const latest = Math.min(Math.round(exp * 1000), slice.lease.endsAt);
      expect(!instances.some(isWanted) || lease.endsAt <= latest, 'has a part that lasts too long');
      expect(isOver({ phase }) || !isOver(slice), 'is over before its parts');
      const shown = slice.delegated.parts.find((each) => each.uid === uid);
      expect(shown ? shown.phase === phase : phase === 'Failed', `shows a part as ${shown?.phase} that is ${phase}`);
    }
  }
}
