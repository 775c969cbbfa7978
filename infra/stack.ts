import { CfnOutput, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { LogGroup } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { FUNCTION_NAMES, OUTPUTS } from '../src/model/manifest.ts';
import { Alarms } from './alarms.ts';
import { Ec2Runner } from './ec2.ts';
import { Functions } from './functions.ts';
import { Gateway } from './gateway.ts';
import { Hints } from './hints.ts';
import { Machines } from './machines.ts';
import { type Options, oidcEnvironment } from './options.ts';
import { SigningKey } from './signing.ts';
import { Storage } from './storage.ts';
import { wire } from './wiring.ts';

/** The manifest, as CloudFormation. */
export class FairsliceStack extends Stack {
  constructor(scope: Construct, options: Options) {
    super(scope, options.stack, { description: 'Fairslice: shares a pool of machines fairly among projects' });
    // One group for all functions, so that one search follows a slice through them.
    const logs = new LogGroup(this, 'Logs', { retention: options.logDays, removalPolicy: RemovalPolicy.DESTROY });
    const storage = new Storage(this, options);
    const hints = new Hints(this);
    const signingKeys = options.signingKeys.map((number) => new SigningKey(this, number));
    const functions = new Functions(this, { hints, logs });
    const machines = new Machines(this, functions);
    for (const name of FUNCTION_NAMES) wire(name, { storage, hints, functions, machines, signingKeys });
    if (options.ec2) new Ec2Runner(this, { functions, storage }, options.ec2);
    const gateway = new Gateway(this, functions.each.api, options);
    for (const [variable, value] of Object.entries(oidcEnvironment(options)))
      functions.each.api.addEnvironment(variable, value);
    const alarms = new Alarms(this, { gateway, hints, functions }, options);

    new CfnOutput(this, OUTPUTS.url, { value: gateway.url });
    new CfnOutput(this, OUTPUTS.tokensTable, { value: storage.tables.tokens.tableName });
    new CfnOutput(this, OUTPUTS.logGroup, { value: logs.logGroupName });
    new CfnOutput(this, OUTPUTS.alarmTopic, { value: alarms.topic.topicArn });
  }
}
