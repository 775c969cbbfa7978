import { dump } from 'js-yaml';
import { MINUTE, SECOND } from '../../model/quantity.ts';
import { mapValues } from '../../model/records.ts';
import { portVariable } from '../../model/way-in.ts';
import type { Run } from '../driver.ts';
import { TAGS } from './tags.ts';

/** As an instance sees them. */
export interface Places {
  folder: string;
  metadata: string;
}

const IN_EC2: Places = { folder: '/etc/fairslice', metadata: 'http://169.254.169.254/latest' };
/** EC2's limit, before base64. */
const MOST_BYTES = 16_384;
/** Time for a late renewal to be fetched, and then to show in the instance's metadata. */
const GUARD_DELAY_MS = 2 * MINUTE;

/** An instance has the machine to itself, so any port is free. */
export const MAIN_PORT = 8080;

export function portsOf({ launch }: Run): Record<string, { protocol: 'tcp' | 'udp'; port: number }> {
  const taken = new Set(Object.values(launch?.ports ?? {}).map(({ port }) => port));
  let last = MAIN_PORT;
  const next = (): number => (taken.has(++last) ? next() : last);
  return mapValues(launch?.ports ?? {}, ({ protocol, port = next() }) => ({ protocol, port }));
}

export const shutdownTime = ({ endsAt, graceMs }: Run): string =>
  String(Math.ceil((endsAt + graceMs + GUARD_DELAY_MS) / SECOND));

/** Shuts the machine down at the time in its tag. The last time that it read holds over a reboot, and while it can read none. */
const guard = ({ folder, metadata }: Places): string => `
while :; do
  token=$(curl -sf -m 5 --noproxy '*' -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' ${metadata}/api/token)
  told=$(curl -sf -m 5 --noproxy '*' -H "X-aws-ec2-metadata-token: $token" ${metadata}/meta-data/tags/instance/${TAGS.ends})
  case $told in
    '' | *[!0-9]*) read -r ends <${folder}/ends ;;
    *) ends=$told; echo "$ends" >${folder}/ends.new && mv ${folder}/ends.new ${folder}/ends ;;
  esac
  [ "$(date +%s)" -lt "$ends" ] || shutdown -h now
  sleep 20
done`;

function environmentOf(run: Run): string {
  const variables = {
    ...run.launch?.parameters,
    ...Object.fromEntries(Object.entries(portsOf(run)).map(([name, { port }]) => [portVariable(name), port])),
    PORT: MAIN_PORT,
    FAIRSLICE_PROJECT: run.project,
    FAIRSLICE_SLICE: run.slice,
    FAIRSLICE_GROUP: run.group,
    FAIRSLICE_INDEX: run.index,
    FAIRSLICE_HOST: run.host,
  };
  return Object.entries(variables)
    .map(([name, value]) => `export ${name}='${String(value).replaceAll("'", `'\\''`)}'\n`)
    .join('');
}

/** Runs early in every boot, before anything of the image's own. Members' text is in base64, so no shell reads it here. */
const boothook = (run: Run, places: Places): string => `#!/bin/sh
mkdir -p ${places.folder} && cd ${places.folder} || exit
[ -s ends ] || echo ${shutdownTime(run)} >ends
cat >guard <<'END'${guard(places)}
END
systemd-run --no-block --unit=fairslice-guard --property=Restart=always /bin/sh ${places.folder}/guard
echo ${Buffer.from(environmentOf(run)).toString('base64')} | base64 -d >env
`;

/** Left alone, cloud-init would have these keys replace those of the image. */
const keysConfig = (keys: readonly string[]): string =>
  `#cloud-config\n${dump({ merge_how: 'list(append)+dict(no_replace,recurse_list)+str()', ssh_authorized_keys: keys })}`;

/** An archive of parts, for cloud-init. */
export function userDataOf(run: Run, places = IN_EC2): string {
  const { ec2: { userData } = {}, sshKeys = [] } = run.launch ?? {};
  const parts = [
    { type: 'text/cloud-boothook', content: boothook(run, places) },
    userData && { type: userData.startsWith('#!') ? 'text/x-shellscript' : 'text/cloud-config', content: userData },
    sshKeys.length > 0 && { type: 'text/cloud-config', content: keysConfig(sshKeys) },
  ];
  const text = `#cloud-config-archive\n${dump(parts.filter(Boolean), { lineWidth: -1 })}`;
  const bytes = Buffer.byteLength(text);
  if (bytes > MOST_BYTES)
    throw new Error(`its user data, parameters and SSH keys take ${bytes} bytes, and EC2 allows ${MOST_BYTES}`);
  return text;
}
