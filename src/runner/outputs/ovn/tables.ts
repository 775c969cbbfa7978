import type { Atom, Mirror, Shape } from './mirror.ts';

// What Fairslice reads and writes of OVN's northbound database.

export const NORTHBOUND = 'OVN_Northbound';

export const SHAPES = {
  Load_Balancer: { atoms: ['name', 'protocol'], sets: ['selection_fields'], maps: ['vips', 'options', 'external_ids'] },
  ACL: { atoms: ['priority', 'direction', 'match', 'action'], maps: ['options', 'external_ids'] },
  Logical_Router_Policy: {
    atoms: ['priority', 'match', 'action'],
    sets: ['nexthops'],
    maps: ['options', 'external_ids'],
  },
  Chassis_Template_Var: { atoms: ['chassis'], maps: ['variables'] },
  Logical_Switch: { atoms: ['name'], sets: ['load_balancer', 'acls'] },
  Logical_Router: { atoms: ['name'], sets: ['load_balancer', 'policies', 'ports'] },
  Logical_Router_Port: { atoms: ['ha_chassis_group'], sets: ['gateway_chassis'] },
  Port_Group: { atoms: ['name'], sets: ['acls'] },
} as const satisfies Record<string, Shape>;

export type Northbound = Mirror<keyof typeof SHAPES>;

/** The tables in which we have rows, and the column of a holder that refers to them. */
export const HELD_IN = { Load_Balancer: 'load_balancer', ACL: 'acls', Logical_Router_Policy: 'policies' } as const;
export type OwnTable = keyof typeof HELD_IN;
export const OWN_TABLES = Object.keys(HELD_IN) as OwnTable[];

/** The site's rows to which ours are attached. */
export const HOLDERS = { Logical_Switch: 'switch', Logical_Router: 'router', Port_Group: 'port group' } as const;
export type Holder = keyof typeof HOLDERS;

/** Keys of `external_ids`. A row is ours if it has the first. */
export const TEMPLATE = 'fairslice:template';
export const WRITER = 'fairslice:zone';

/** Begins the name of each of our variables. No field of OVN's begins so, which keeps an undefined one from being read as one. */
export const VARIABLE_PREFIX = 'fs.';

export interface WantedRow {
  template: string;
  table: OwnTable;
  atoms: Record<string, Atom>;
  /** Columns of the table's shape that are left out are kept empty. */
  sets?: Record<string, readonly string[]>;
  maps?: Record<string, ReadonlyMap<string, string>>;
  attachments: readonly { table: Holder; name: string }[];
}

export interface Wanted {
  rows: readonly WantedRow[];
  /** By chassis. A map is never changed, so the same map means the same variables. */
  variables: ReadonlyMap<string, ReadonlyMap<string, string>>;
}
