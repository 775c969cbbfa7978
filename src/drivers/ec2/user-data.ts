import { MINUTE, SECOND } from '../../model/quantity.ts';
import { archiveOf, writeEnvironment } from '../cloud-init.ts';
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

/** Runs early in every boot, before anything of the image's own. */
const boothook = (run: Run, places: Places): string => `#!/bin/sh
mkdir -p ${places.folder} && cd ${places.folder} || exit
[ -s ends ] || echo ${shutdownTime(run)} >ends
cat >guard <<'END'${guard(places)}
END
systemd-run --no-block --unit=fairslice-guard --property=Restart=always /bin/sh ${places.folder}/guard
${writeEnvironment(run)}
`;

export function userDataOf(run: Run, places = IN_EC2): string {
  const { ec2: { userData } = {}, sshKeys = [] } = run.launch ?? {};
  const text = archiveOf(boothook(run, places), userData, sshKeys);
  const bytes = Buffer.byteLength(text);
  if (bytes > MOST_BYTES)
    throw new Error(`its user data, parameters and SSH keys take ${bytes} bytes, and EC2 allows ${MOST_BYTES}`);
  return text;
}
