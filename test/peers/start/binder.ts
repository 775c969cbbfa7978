import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const MODULE = `from neutron_lib.plugins.ml2 import api

class Binder(api.MechanismDriver):
    def initialize(self):
        pass

    def bind_port(self, context):
        context.set_binding(context.segments_to_bind[0][api.ID], 'other', {}, status='ACTIVE')
`;

/**
 * Writes the mechanism driver `binder`, for a Neutron that has `folder` on its PYTHONPATH. It binds every port and wires
 * none, which is all that a fake hypervisor needs to boot a server on a network.
 */
export function writeBinder(folder) {
  const info = join(folder, 'binder-1.dist-info');
  mkdirSync(info, { recursive: true });
  writeFileSync(join(folder, 'binder.py'), MODULE);
  writeFileSync(join(info, 'METADATA'), 'Metadata-Version: 2.1\nName: binder\nVersion: 1\n');
  writeFileSync(join(info, 'entry_points.txt'), '[neutron.ml2.mechanism_drivers]\nbinder = binder:Binder\n');
}
