import { existsSync, mkdirSync } from 'node:fs';
import { Peer } from '../peer.ts';

export const OVN_PROGRAMS = ['ovsdb-server', 'ovs-vswitchd', 'ovn-northd', 'ovn-controller'];

const schemaOf = (database) => `/usr/share/ovn/ovn-${database}.ovsschema`;
const PATIENCE = '--timeout=120';

/** OVN on Unix sockets. Its switches have the dummy datapath: they need no kernel module, and send no packet. */
export class Ovn extends Peer {
  /** The northbound database's address, as OVN's tools and `--ovn` take it. */
  northbound = `unix:${this.path('nb.sock')}`;
  southbound = `unix:${this.path('sb.sock')}`;

  constructor() {
    super('ovn');
    Object.assign(this.env, this.#home(), { OVN_NB_DB: this.northbound, OVN_SB_DB: this.southbound });
  }

  /** Starts `nb` or `sb`, on the file NAME.db if that is there already. */
  async startDatabase(name, ...flags) {
    const file = this.path(`${name}.db`);
    if (!existsSync(file)) await this.run('ovsdb-tool', ['create', file, schemaOf(name)]);
    this.start(name, 'ovsdb-server', [file, `--remote=punix:${this.path(`${name}.sock`)}`, ...flags]);
    await this.until(() => this.run(`ovn-${name}ctl`, ['init']));
  }

  async startChassis(name, number) {
    mkdirSync(this.path(name));
    const [file, socket] = ['conf.db', 'db.sock'].map((each) => this.path(name, each));
    const home = this.#home(name);
    await this.run('ovsdb-tool', ['create', file, '/usr/share/openvswitch/vswitch.ovsschema']);
    this.start(`${name}-db`, 'ovsdb-server', [file, `--remote=punix:${socket}`], home);
    await this.until(() => this.on(name, 'ovs-vsctl', '--no-wait', 'init'));
    const settings = Object.entries({
      'system-id': name,
      hostname: name,
      'ovn-remote': this.southbound,
      'ovn-encap-type': 'geneve',
      'ovn-encap-ip': `127.0.1.${number}`,
      'ovn-bridge-datapath-type': 'dummy',
    }).map(([key, value]) => `external_ids:${key}="${value}"`);
    await this.on(name, 'ovs-vsctl', '--no-wait', 'set', 'Open_vSwitch', '.', ...settings);
    const dummy = ['--enable-dummy=override', '--disable-system', '--disable-system-route'];
    this.start(`${name}-switch`, 'ovs-vswitchd', [`unix:${socket}`, ...dummy], home);
    this.start(`${name}-controller`, 'ovn-controller', [`unix:${socket}`], home);
    await this.run('ovn-sbctl', [PATIENCE, 'wait-until', 'Chassis', name]);
  }

  nbctl(...args) {
    return this.run('ovn-nbctl', [PATIENCE, ...args]);
  }

  /** Runs one of Open vSwitch's tools on a chassis. */
  on(chassis, program, ...args) {
    return this.run(program, args, this.#home(chassis));
  }

  /** Resolves when every chassis has installed what the northbound database holds now. */
  settle() {
    return this.nbctl('--wait=hv', 'sync');
  }

  /** Adds a port to a logical switch, on a chassis. A chassis installs flows only for switches that have a port on it. */
  async plug(chassis, logicalSwitch, port, addresses) {
    await this.nbctl('lsp-add', logicalSwitch, port, '--', 'lsp-set-addresses', port, addresses);
    const identify = ['set', 'Interface', port, `external_ids:iface-id=${port}`];
    await this.until(() => this.on(chassis, 'ovs-vsctl', 'add-port', 'br-int', port, '--', ...identify));
    await this.nbctl('wait-until', 'Logical_Switch_Port', port, 'up=true');
  }

  /** The OpenFlow rules of a chassis, a line each. */
  async flows(chassis) {
    return (await this.#dump(chassis, 'dump-flows', '--no-stats')).split('\n');
  }

  /** What a chassis balances, in the form that `render` prints: the backends in the group that each VIP's rule leads to. */
  async balanced(chassis) {
    const groups = new Map();
    for (const [line, id] of (await this.#dump(chassis, 'dump-groups')).matchAll(/group_id=(\d+),.*/g)) {
      groups.set(
        id,
        [...line.matchAll(/nat\(dst=([^)]+)\)/g)].map(([, backend]) => backend),
      );
    }
    const vips = {};
    for (const flow of await this.flows(chassis)) {
      const [, group] = flow.match(/group:(\d+)/) ?? [];
      const [, address] = flow.match(/(?:nw|ipv6)_dst=([^, ]+)/) ?? [];
      const [, port] = flow.match(/tp_dst=(\d+)/) ?? [];
      if (!group) continue;
      vips[port ? `${address.includes(':') ? `[${address}]` : address}:${port}` : address] = groups.get(group);
    }
    return vips;
  }

  #dump(chassis, what, ...flags) {
    return this.on(chassis, 'ovs-ofctl', '-O', 'OpenFlow15', ...flags, what, 'br-int');
  }

  #home(chassis = '') {
    const names = ['OVS_RUNDIR', 'OVN_RUNDIR', 'OVS_SYSCONFDIR', 'OVN_SYSCONFDIR'];
    return Object.fromEntries(names.map((name) => [name, this.path(chassis)]));
  }
}

/** The northbound database and, if any chassis is named, the rest of OVN. */
export async function startOvn(chassis = []) {
  const ovn = new Ovn();
  try {
    await ovn.startDatabase('nb');
    if (chassis.length === 0) return ovn;
    await ovn.startDatabase('sb');
    ovn.start('northd', 'ovn-northd', [`--ovnnb-db=${ovn.northbound}`, `--ovnsb-db=${ovn.southbound}`]);
    for (const [i, name] of chassis.entries()) await ovn.startChassis(name, i + 1);
    return ovn;
  } catch (error) {
    await ovn.close();
    throw error;
  }
}
