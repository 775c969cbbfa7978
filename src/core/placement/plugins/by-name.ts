import type { FunctionName } from '../../../model/kinds/slice.ts';
import { firstFit } from './first-fit.ts';
import type { PlacementFunction } from './function.ts';
import { pack } from './pack.ts';
import { spread } from './spread.ts';
import { traffic } from './traffic.ts';

const FUNCTIONS: Record<FunctionName, PlacementFunction> = { pack, spread, 'first-fit': firstFit, traffic };

export const functionNamed = (name: FunctionName = 'pack'): PlacementFunction => FUNCTIONS[name];
