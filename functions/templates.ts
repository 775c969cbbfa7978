import type { Services } from '../src/control/ports.ts';
import { TemplateKeeper } from '../src/control/templates/reconcile.ts';
import { deployed, type HintHandler, onHints } from './triggers.ts';

export function create(services: Services): HintHandler {
  const keeper = new TemplateKeeper(services);
  return onHints(services, (hint) => keeper.run(hint));
}

export const handler = deployed(create);
