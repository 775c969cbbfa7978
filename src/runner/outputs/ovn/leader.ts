import { Mirror } from './mirror.ts';
import { Ovsdb, type Remote } from './ovsdb.ts';

/** What every server says of its own databases. One that is not in a cluster leads. */
const SERVER = { Database: { atoms: ['name', 'leader'] } };

/**
 * Each member of a cluster keeps locks of its own, so only the leader's can stand for the database.
 * The connection closes when its server no longer leads, or `stopping` aborts.
 */
export async function connectToLeader(
  remotes: readonly Remote[],
  database: string,
  stopping: AbortSignal,
): Promise<Ovsdb> {
  const causes = new Set<string>();
  for (const remote of remotes) {
    stopping.throwIfAborted();
    const db = new Ovsdb(remote);
    const close = (): void => db.close();
    stopping.addEventListener('abort', close);
    void db.closed.then(() => stopping.removeEventListener('abort', close));
    const check = (server: Mirror<'Database'>): void => {
      const row = server.rows('Database').find((each) => each.atom('name') === database);
      if (!row) db.close(new Error(`the server has no database ${database}`));
      else if (!row.atom('leader')) db.close(new Error('the server does not lead its cluster'));
    };
    await Mirror.open(db, '_Server', SERVER, check).catch((error: Error) => db.close(error));
    if (db.isOpen) return db;
    causes.add((await db.closed).message);
  }
  throw new Error([...causes].join('; '));
}
