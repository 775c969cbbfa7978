import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { KMSClient } from '@aws-sdk/client-kms';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { SFNClient } from '@aws-sdk/client-sfn';
import { SQSClient } from '@aws-sdk/client-sqs';
import type { OidcSettings, Services, Tuning } from '../control/ports.ts';
import { OIDC_VARIABLES, SIGNING_KEY, STACK_VARIABLE, variableFor } from '../model/manifest.ts';
import { SECOND } from '../model/quantity.ts';
import { mapValues, must } from '../model/records.ts';
import { KmsKeys } from './kms-keys.ts';
import { awsServices, type Locate, TIMEOUTS } from './services.ts';
import { telemetry } from './telemetry.ts';

export const DEPLOYED_TUNING: Tuning = {
  stack: 'deployed',
  waitMs: 3 * SECOND,
  idleCallMs: 30 * SECOND,
  busyCallMs: 2 * SECOND,
  stalledAfterMs: 15 * SECOND,
  checkpointEvery: 200,
};

export const required = (variable: string): string => must(process.env[variable], variable);

/** A function is told of the resources that the manifest gives it, and of no others. */
export const locate: Locate = (type, name) => required(variableFor(type, name));

function oidcSettings(): OidcSettings | undefined {
  const { issuer, ...rest } = mapValues(OIDC_VARIABLES, (variable) => process.env[variable]);
  return issuer ? { ...rest, issuer, audience: required(OIDC_VARIABLES.audience) } : undefined;
}

/** The ports inside Lambda, where the environment gives region, credentials and endpoint. */
export function deployedServices(): Services {
  const clients = {
    dynamodb: new DynamoDBClient(TIMEOUTS),
    sqs: new SQSClient(TIMEOUTS),
    sfn: new SFNClient(TIMEOUTS),
    // An invocation lasts as long as its function, and the next sweep is its retry.
    lambda: new LambdaClient({ maxAttempts: 1 }),
  };
  return awsServices(clients, locate, {
    ...telemetry(required(STACK_VARIABLE), required('AWS_LAMBDA_FUNCTION_NAME')),
    keys: new KmsKeys(new KMSClient(TIMEOUTS), () => locate('key', SIGNING_KEY)),
    oidc: oidcSettings(),
    tuning: DEPLOYED_TUNING,
  });
}
