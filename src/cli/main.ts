import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { addAccessCommands } from './commands/access.ts';
import { addAttestCommands } from './commands/attest.ts';
import { addAuditCommand } from './commands/audit.ts';
import { addComposeCommand } from './commands/compose.ts';
import { addDocumentCommands } from './commands/documents.ts';
import { addHolderCommands } from './commands/holder.ts';
import { addHostCommands } from './commands/hosts.ts';
import { addImportCommand } from './commands/import.ts';
import { addInitCommand } from './commands/init.ts';
import { addLeaseCommands } from './commands/leases.ts';
import { addLogsCommand } from './commands/logs.ts';
import { addOfferCommands } from './commands/offers.ts';
import { addOfflineCommands } from './commands/offline.ts';
import { addOperationsCommands } from './commands/operations.ts';
import { addPlanCommand } from './commands/plan.ts';
import { addQueueCommands } from './commands/queue.ts';
import { addScaffoldCommand } from './commands/scaffold.ts';
import { addScaleCommand } from './commands/scale.ts';
import { addSecretCommands } from './commands/secrets.ts';
import { addServeCommands } from './commands/serve.ts';
import { addShareCommands } from './commands/shares.ts';
import { addShellCommand } from './commands/shell.ts';
import { addSimulateCommand } from './commands/simulate.ts';
import { addSliceCommands } from './commands/slices.ts';
import { addTaskCommands } from './commands/tasks.ts';
import { addRenderCommand, addSetCommand } from './commands/templates.ts';
import { addKeyCommands, addTicketCommands } from './commands/tickets.ts';
import { addUsageCommands } from './commands/usage.ts';
import { EXIT, failureOf } from './exit.ts';
import { note, print } from './output.ts';

function buildProgram(): Command {
  const program = new Command('fairslice')
    .description('Shares a pool of machines fairly among projects.')
    .version(manifest.version)
    .option('--json', 'print one JSON value')
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
  program.commandsGroup('Without a server:');
  addInitCommand(program);
  addImportCommand(program);
  addOfflineCommands(program);
  addRenderCommand(program);
  addPlanCommand(program);
  addComposeCommand(program);
  addSimulateCommand(program);
  addScaffoldCommand(program);
  program.commandsGroup('With a server:');
  addDocumentCommands(program);
  addSetCommand(program);
  addSliceCommands(program);
  addLogsCommand(program);
  addShellCommand(program);
  addSecretCommands(program);
  addScaleCommand(program);
  addLeaseCommands(program);
  addHolderCommands(program);
  addOfferCommands(program);
  addTicketCommands(program);
  addAttestCommands(program);
  addShareCommands(program);
  addUsageCommands(program);
  addQueueCommands(program);
  addAccessCommands(program);
  program.commandsGroup('For operators:');
  addServeCommands(program);
  addHostCommands(program);
  addKeyCommands(program);
  addTaskCommands(program);
  addOperationsCommands(program);
  addAuditCommand(program);
  return program;
}

const flushed = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((done) => stream.write('', done));

export async function main(argv: string[]): Promise<void> {
  process.env.AWS_EC2_METADATA_DISABLED ??= 'true';
  // The SDK is pinned, so its notice about later releases is not for our users.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  // The reader of a pipe, such as head, may leave early. That must not cut an apply short.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  const program = buildProgram();
  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? EXIT.yes : EXIT.badInput;
      // Commander has told standard error already.
      const message = error.message.replace(/^error: /, '');
      if (error.exitCode !== 0) print(program, { error: { code: 'bad-input', message }, errors: [] }, () => '');
    } else {
      const { exitCode, code, message, errors } = failureOf(error);
      note(errors?.length ? message : `fairslice: ${message}`);
      print(program, { error: { code, message }, errors }, () => '');
      process.exitCode = exitCode;
    }
  }
  // The emulators keep timers that nothing can cancel.
  await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
  process.exit();
}
