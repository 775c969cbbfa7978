import { chmod, mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { ClassicLevel } from 'classic-level';
import type { PublicKey } from '../model/tickets.ts';
import { openLocked } from '../runner/disk-journal.ts';
import { createTables, dropIndexes, rebuildIndexes, startDynalite } from './tables.ts';

export const FOLDER_VERSION = 1;

interface Settings {
  /** Written once the tables exist. */
  version: number;
  /** The last run stopped in good order. */
  clean: boolean;
  /** The key that signs tickets, in PEM. */
  signingKey: string;
  /** Those that it has replaced, and that are still published. */
  earlierKeys: PublicKey[];
  operatorToken: string;
}

/** The embedded stack's folder: private to its user, and open in one process at a time. */
export class DataFolder {
  private constructor(
    readonly path: string,
    private readonly db: ClassicLevel<string, unknown>,
  ) {}

  static async make(path: string): Promise<void> {
    await mkdir(path, { recursive: true, mode: 0o700 });
    // A folder that holds anything else is the user's own, and keeps its mode. What is written in it is still private.
    if ((await readdir(path)).length === 0) await chmod(path, 0o700);
  }

  static async open(path: string): Promise<DataFolder> {
    await DataFolder.make(path);
    return new DataFolder(path, await openLocked(join(path, 'settings'), 'fairslice up'));
  }

  async get<Name extends keyof Settings>(name: Name): Promise<Settings[Name] | undefined> {
    return (await this.db.get(name)) as Settings[Name] | undefined;
  }

  set<Name extends keyof Settings>(name: Name, value: Settings[Name]): Promise<void> {
    return this.db.put(name, value, { sync: true });
  }

  /** Opens the tables, creating them or mending them after a crash as need be. */
  async openTables(): Promise<DynamoDBClient> {
    const path = join(this.path, 'dynamodb');
    const [version, clean] = [await this.get('version'), await this.get('clean')];
    if (version !== undefined && version > FOLDER_VERSION)
      throw new Error(`${this.path} has format ${version}: upgrade Fairslice`);
    // A kill during their creation wedges tables. Nothing was ever served from those.
    if (version === undefined && clean === false) await rm(path, { recursive: true, force: true });
    else if (version === undefined && (await readdir(this.path)).includes('dynamodb')) {
      throw new Error(`${path} has tables, but the settings beside it are gone; restore them, or use another folder`);
    }
    await this.set('clean', false);
    await mkdir(path, { recursive: true, mode: 0o700 });
    const crashed = version !== undefined && !clean;
    if (crashed) await dropIndexes(path);
    const client = startDynalite(path);
    if (crashed) await rebuildIndexes(client);
    if (version === undefined) {
      await createTables(client);
      await this.set('version', FOLDER_VERSION);
    }
    return client;
  }

  async close(clean: boolean): Promise<void> {
    await this.set('clean', clean);
    await this.db.close();
  }
}
