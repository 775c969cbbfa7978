import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import pLimit from 'p-limit';
import writeFileAtomic from 'write-file-atomic';
import type { KeystoneProject } from '../../model/openstack.ts';
import { MINUTE } from '../../model/quantity.ts';
import { canonical, ensure } from '../../model/records.ts';
import type { Auth } from '../../openstack/credentials.ts';
import { ignoring } from '../../openstack/http.ts';
import type { OpenStackSession, Query } from '../../openstack/session.ts';

export interface Identified {
  id: string;
  domain_id?: string;
}

/** The one thing that has a name. */
export function theOnly<T>(found: readonly T[], what: string, name: string): T {
  if (found.length > 1) throw new Error(`more than one ${what} is called "${name}": give its id`);
  if (!found[0]) throw new Error(`no ${what} is called "${name}"`);
  return found[0];
}

async function lookUp(admin: OpenStackSession, kind: string, name: string, query: Query = {}): Promise<Identified> {
  // The id comes first, since anyone who may name a project could name it after another's id.
  const byId = /^[\w-]+$/.test(name)
    ? await admin.call<Record<string, Identified>>('identity', `GET /${kind}s/${name}`).catch(ignoring(404))
    : undefined;
  if (byId?.[kind]) return byId[kind];
  const named = await admin.list<Identified>('identity', `/${kind}s`, `${kind}s`, { query: { name, ...query } });
  return theOnly(named, `Keystone ${kind}`, name);
}

export async function findProject(admin: OpenStackSession, { project, domain }: KeystoneProject): Promise<Identified> {
  return lookUp(admin, 'project', project, { domain_id: domain && (await lookUp(admin, 'domain', domain)).id });
}

const REMEMBERED_MS = MINUTE;

/** Shares an answer for a minute, so that many starts at once ask Keystone no more than one does. */
export function remembering<K, V>(ask: (key: K) => Promise<V>): (key: K) => Promise<V> {
  const answers = new Map<string, { until: number; answer: Promise<V> }>();
  return (key) => {
    const known = answers.get(canonical(key));
    if (known && Date.now() < known.until) return known.answer;
    const answer = ask(key);
    answers.set(canonical(key), { until: Date.now() + REMEMBERED_MS, answer });
    answer.catch(() => answers.delete(canonical(key)));
    return answer;
  };
}

/** No person logs in as it, to change its password or to keep it active. */
const UNATTENDED = { ignore_change_password_upon_first_use: true, ignore_password_expiry: true };

/**
 * The runner's own Keystone user, which is a plain member of the projects that it boots servers in. Whatever a slice
 * names is looked up and used as that user, so it is OpenStack that says what a project may have.
 */
export class Deputy {
  readonly #sessions = new Map<string, OpenStackSession>();
  readonly #inTurn = pLimit(1);
  readonly #password: string;

  constructor(
    private readonly admin: OpenStackSession,
    private readonly name: () => string,
    passwordFile: string,
  ) {
    if (!existsSync(passwordFile))
      writeFileAtomic.sync(passwordFile, `Fs-1${randomBytes(24).toString('base64url')}`, { mode: 0o600 });
    this.#password = readFileSync(passwordFile, 'utf8');
  }

  readonly sessionIn = remembering((projectId: string) => this.#enter(projectId));

  #enter(projectId: string): Promise<OpenStackSession> {
    return this.#inTurn(async () => {
      const domain = { id: (await this.admin.login()).user.domain.id };
      const user = { name: this.name(), domain, password: this.#password };
      const identity: Auth['identity'] = { methods: ['password'], password: { user } };
      const scope = { project: { id: projectId } };
      const session = ensure(this.#sessions, projectId, () => this.admin.as({ identity, scope }));
      // A call, since a token outlives the role that it was given for.
      if (!(await session.call('identity', 'GET /auth/projects').catch(ignoring(401)))) {
        const userId = (await this.admin.as({ identity }).login().catch(ignoring(401)))?.user.id;
        const role = await lookUp(this.admin, 'role', 'member');
        const path = `/projects/${projectId}/users/${userId ?? (await this.#enrol(domain.id))}/roles/${role.id}`;
        await this.admin.call('identity', `PUT ${path}`);
      }
      if ((await session.login()).roles?.some(({ name }) => name === 'admin'))
        throw new Error(`the Keystone user ${user.name} has the admin role, and must be no more than a member`);
      return session;
    });
  }

  async #enrol(domain_id: string): Promise<string> {
    const query = { name: this.name(), domain_id };
    const [known] = await this.admin.list<Identified>('identity', '/users', 'users', { query });
    const user = {
      ...query,
      password: this.#password,
      description: 'Boots servers for Fairslice',
      options: UNATTENDED,
    };
    const request = known ? `PATCH /users/${known.id}` : 'POST /users';
    return (await this.admin.call<{ user: Identified }>('identity', request, { body: { user } })).user.id;
  }
}
