import type { Command } from 'commander';
import { checkInstance, metaOf } from '../../core/services/check.ts';
import { type ExpandedComponent, expand, type Inputs } from '../../core/services/expand.ts';
import { compile, type Graph } from '../../core/services/graph.ts';
import { type AnyDocument, isOwn, ofKind } from '../../model/documents.ts';
import * as field from '../../model/fields.ts';
import { listChoices } from '../../model/problems.ts';
import { must, own } from '../../model/records.ts';
import { filesOption, projectOption, valid } from '../arguments.ts';
import { type DocumentFiles, readDocuments } from '../document-files.ts';
import { BadInput } from '../exit.ts';
import { print } from '../output.ts';
import { defines } from '../service-files.ts';
import { toYaml } from '../yaml.ts';

interface PlanFlags {
  file: string[];
  name?: string;
  project?: string;
}

/** The one document that is to be planned: a service or an instance, or else a composition with its defaults. */
function subjectOf({ all }: DocumentFiles, name?: string): AnyDocument {
  const compositions = ofKind(all, 'Composition');
  const runs = all.filter((each) => each.kind === 'NetworkService' || compositions.some((one) => defines(one, each)));
  const choices = name !== undefined || runs.length === 0 ? [...runs, ...compositions] : runs;
  const [first, ...others] = choices.filter(({ metadata }) => (name ?? metadata.name) === metadata.name);
  if (first && others.length === 0) return first;
  const names = listChoices(choices.map(({ metadata }) => metadata.name));
  if (choices.length > 0) throw new BadInput(`choose one service with --name (${names})`);
  throw new BadInput('the files have no NetworkService, and no instance together with its Composition');
}

function graphOf(subject: AnyDocument, files: DocumentFiles, project?: string): { graph: Graph; inputs: Inputs } {
  const meta = metaOf({ ...subject, metadata: { project, ...subject.metadata } });
  const source = [...ofKind([subject], 'NetworkService'), ...ofKind(files.all, 'Composition')].find(
    (each) => each === subject || (each.kind === 'Composition' && defines(each, subject)),
  );
  const { spec } = must(source, 'service');
  const inputs = { meta, overrides: isOwn(subject) ? undefined : subject.spec };
  const problems = source === subject ? [] : checkInstance(spec, inputs);
  if (problems.length > 0)
    throw files.locate(
      problems.map((problem) => ({ ...problem, document: 0 })),
      [must(source, 'service')],
    );
  return { graph: must(compile(spec).value, 'graph'), inputs };
}

function shown(name: string, { document, waitingFor }: ExpandedComponent, place: number): string {
  const when = waitingFor.length > 0 ? `waits for ${waitingFor.join(', ')}` : 'starts at once';
  return `# ${place + 1}. ${name} ${when}\n${toYaml(document)}`;
}

async function plan({ file, name, project }: PlanFlags, command: Command): Promise<void> {
  const files = await readDocuments(file);
  const { graph, inputs } = graphOf(subjectOf(files, name), files, valid(field.name.optional(), project, '--project'));
  const { components } = expand(graph, inputs);
  const ordered = graph.order.map((each) => [each, must(own(components, each), each)] as const);
  const planned = ordered.map(([each, { waitingFor, document }]) => [each, { waitingFor, document }]);
  print(command, { order: graph.order, components: Object.fromEntries(planned) }, () =>
    ordered.map(([each, component], place) => shown(each, component, place)).join('\n---\n'),
  );
}

export function addPlanCommand(program: Command): void {
  program
    .command('plan')
    .description("show the order of a service's components, their documents, and what each waits for")
    .addOption(filesOption())
    .option('--name <name>', 'the service, where the files have several')
    .addOption(projectOption())
    .action(plan);
}
