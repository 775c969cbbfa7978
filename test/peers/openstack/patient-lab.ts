import { Lab } from '../../support/lab.ts';

/** On a busy machine, a cloud's first server can take over a minute. */
export class PatientLab extends Lab {
  async reach(name, phase, project = 'physics') {
    await this.client.wait(name, phase, 180_000, { project });
    return super.reach(name, phase, project);
  }
}
