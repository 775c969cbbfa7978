/** Something of Keystone's, by its id or by its name in a domain. */
export type Named = { id: string } | { name: string; domain: { id: string } | { name: string } };

/** The `auth` of a request for a token. */
export interface Auth {
  identity:
    | { methods: ['password']; password: { user: Named & { password: string } } }
    | {
        methods: ['application_credential'];
        application_credential: { secret: string } & ({ id: string } | { name: string; user: Named });
      }
    | { methods: ['token']; token: { id: string } };
  scope?: { project: Named } | { 'OS-TRUST:trust': { id: string } };
}

export interface Credentials {
  authUrl: string;
  auth: Auth;
  region?: string;
  /** Which of the catalog's endpoints to use. By default, the public ones. */
  interface?: string;
  /** By service type, in place of the catalog's. */
  endpoints?: Record<string, string | undefined>;
  /** In PEM, where they are not the system's. */
  tls?: { ca?: string; cert?: string; key?: string; rejectUnauthorized?: boolean };
}
