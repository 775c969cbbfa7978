import { type Command, Option } from 'commander';
import { demandsOf, unknownZone } from '../../core/placement/demand.ts';
import { attempt, describeGroup } from '../../core/placement/place.ts';
import { whyNot } from '../../core/placement/refusal.ts';
import { factsOf } from '../../core/templates/built-ins.ts';
import { renderingOf } from '../../core/templates/catalog.ts';
import { catalogOfFiles } from '../../core/templates/documents.ts';
import { Room } from '../../core/zones/room.ts';
import { ZoneTree } from '../../core/zones/tree.ts';
import { type Document, type Kind, ofKind } from '../../model/documents.ts';
import * as field from '../../model/fields.ts';
import { plural } from '../../model/records.ts';
import { filesOption, valid } from '../arguments.ts';
import { readDocuments } from '../document-files.ts';
import { BadInput, EXIT } from '../exit.ts';
import { baseFlavors, environmentFile, heatOf } from '../heat.ts';
import { note, print } from '../output.ts';
import { groupLines } from '../views.ts';

function theOnly<K extends Kind>(documents: readonly Document[], kind: K): Document<K> {
  const [first, ...others] = ofKind(documents, kind);
  if (first && others.length === 0) return first;
  throw new BadInput(
    `this needs exactly one ${kind}, and the files have ${others.length + Number(first !== undefined)}`,
  );
}

async function validate({ file }: { file: string[] }, command: Command): Promise<void> {
  try {
    const { all } = await readDocuments(file);
    print(command, { valid: true, errors: [] }, () => `${plural(all.length, 'document')}, all valid`);
  } catch (error) {
    if (!(error instanceof BadInput)) throw error;
    note(error.message);
    print(command, { valid: false, errors: error.errors }, () => '');
    process.exitCode = EXIT.badInput;
  }
}

interface PlaceFlags {
  file: string[];
  heat?: true;
  flavor?: string[];
}

async function placeSlice({ file, heat, flavor = [] }: PlaceFlags, command: Command): Promise<void> {
  const { documents } = await readDocuments(file);
  const { metadata, spec } = theOnly(documents, 'Topology');
  const policy = ofKind(documents, 'Policy').find((each) => each.metadata.name === metadata.name);
  const tree = new ZoneTree(spec, policy?.spec.overcommit);
  const demands = demandsOf(theOnly(documents, 'Slice').spec);
  const baseOf = baseFlavors(
    flavor,
    demands.map(({ group }) => group),
  );
  const ground = { room: new Room(tree), open: () => true };
  const found = attempt(demands, ground);
  if (typeof found !== 'string') {
    const groups = Object.fromEntries(
      demands.map(({ group, rules }) => [group, describeGroup(found.get(group) ?? [], rules, tree)]),
    );
    const forHeat = heat && heatOf(theOnly(documents, 'Slice').spec, groups, baseOf);
    print(command, { placed: true, groups, ...forHeat }, () =>
      forHeat ? environmentFile(forHeat) : groupLines(groups).join('\n'),
    );
    return;
  }
  const reasons = whyNot(demands, ground, found);
  print(command, { placed: false, reasons }, () =>
    ['It cannot be placed.', ...reasons.map(({ message }) => message)].join('\n'),
  );
  process.exitCode = EXIT.no;
}

async function render(options: { file: string[]; host: string }, command: Command): Promise<void> {
  const { documents } = await readDocuments(options.file);
  const tree = new ZoneTree(theOnly(documents, 'Topology').spec);
  const address = valid(field.address, options.host, '--host');
  const host = tree.host(address);
  if (!host)
    throw new BadInput(
      `--host: ${tree.zone(address) ? `${address} is a zone, not a host` : unknownZone(address, tree)}`,
    );
  const rendering = renderingOf(catalogOfFiles(documents, address).expand(factsOf(host)));
  print(command, rendering, () =>
    Object.entries(rendering.templates)
      .flatMap(([name, made]) =>
        'path' in made
          ? [`# ${name}: ${made.path}`, made.content]
          : 'match' in made
            ? [`# ${name}`, made.match]
            : [`# ${name}`, ...Object.entries(made.vips).map(([vip, backends]) => `${vip} → ${backends.join(', ')}`)],
      )
      .join('\n'),
  );
  for (const { template, message } of rendering.problems) note(`template ${template}: ${message}`);
  if (rendering.problems.length > 0) process.exitCode = EXIT.no;
}

export function addOfflineCommands(program: Command): void {
  program.command('validate').description('check documents').addOption(filesOption()).action(validate);
  program
    .command('place')
    .description('show where a Slice would go in an empty Topology')
    .addOption(filesOption())
    .option('--heat', 'print a Heat environment, with the flavor of the zone chosen for each instance')
    .addOption(
      new Option('--flavor <[group=]name>', "for --heat, the flavor that the zones' flavors copy; may be repeated")
        .argParser((flag: string, earlier: string[] = []) => [...earlier, flag])
        .implies({ heat: true }),
    )
    .action(placeSlice);
  program
    .command('render')
    .description("expand a pool's templates for one host")
    .addOption(filesOption())
    .requiredOption('--host <address>', 'the host, such as padua.r1.h1')
    .action(render);
}
