import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { document, project, slice, topology } from '../support/documents.ts';
import { Lab } from '../support/lab.ts';
import { until } from '../support/processes.ts';
import { describeWith } from './peer.ts';
import { GPUS, PODMAN_PROGRAMS, startPodman } from './start/podman.ts';
import { startRegistry } from './start/registry.ts';

let lab = null;
let podman = null;
let registry = null;

describeWith(PODMAN_PROGRAMS, 'containers on Podman, through the whole stack', () => {
  const members = {};
  const srv = (...steps) => join(lab.folder, 'srv', ...steps);
  const up = () =>
    lab.up('--port', lab.server ? new URL(lab.server.url).port : '0', ...podman.flags, '--registry-auth', 'auth.json');
  const logIn = (password) =>
    lab.write('auth.json', JSON.stringify({ auths: { [registry.address]: { auth: btoa(`ana:${password}`) } } }));

  const script = (text) => ({ image: podman.image, command: ['sh', '-c', text] });
  const sliceOf = (name, container, { resources, ...group } = {}) =>
    slice(name, { container, resources: { cpu: '500m', memory: '64Mi', ...resources }, ...group });
  const submit = (user, ...group) => members[user].apply([sliceOf(...group)]);
  const logOf = async (name) => (await lab.client.logs(name, {}, { project: 'physics' }))[0].text;
  const over = (name) => lab.when(name, ({ phase }) => ['Ended', 'Failed'].includes(phase));

  /** What a member's script prints. */
  async function printed(user, name, text, group) {
    await submit(user, name, script(text), group);
    await over(name);
    return logOf(name);
  }

  async function endAll(...names) {
    for (const name of names) await lab.end(name);
    for (const name of names) await over(name);
  }

  beforeAll(async () => {
    registry = await startRegistry();
    podman = await startPodman({ registry: registry.address });
    registry.publish(readFileSync(podman.path('busybox.tar')), {
      Cmd: ['sh', '-c', 'id -u; echo $NVIDIA_VISIBLE_DEVICES'],
      User: '1002',
      Env: ['PATH=/bin', 'NVIDIA_VISIBLE_DEVICES=all'],
    });
    lab = new Lab();
    mkdirSync(srv('set'), { recursive: true });
    chmodSync(srv('set'), 0o777);
    writeFileSync(srv('set', 'cats'), 'many\n');
    symlinkSync(lab.folder, srv('link'));
    chmodSync(join(lab.folder, lab.write('nvidia-smi', `#!/bin/sh\nprintf '%s\\n' ${GPUS.join(' ')}\n`)), 0o755);
    lab.env.PATH = `${lab.folder}:${lab.env.PATH}`;
    logIn('first');
    await up();
    const containers = {
      registries: ['localhost', registry.address],
      users: { ana: { uid: 1001 }, bo: { uid: 1002 } },
      processes: 32,
      mounts: {
        home: { path: srv('home'), at: '/home/me', per: 'user' },
        data: { path: srv('data'), at: '/data', per: 'project' },
        set: { path: srv('set'), at: '/set' },
        linked: { path: srv('link'), at: '/linked' },
      },
    };
    await lab.apply(
      topology({
        name: 'here',
        driver: 'container',
        hosts: [{ name: 'h1', resources: { cpu: 8, memory: '8Gi', gpu: 3 } }],
      }),
      document('Policy', 'lab', { containers, gracePeriod: '1s', maxAttempts: 1 }),
      project('physics'),
    );
    for (const user of ['ana', 'bo', 'cy']) {
      const { json } = await lab.run(['token', 'create', '--project', 'physics', '--user', user, '--json']);
      members[user] = lab.clientFor(json.token);
    }
  });

  afterAll(async () => {
    await lab.close();
    registry.close();
    await podman.close();
  });

  // A container with GPUs is made through Podman's own API, and must be held just as tightly.
  test.each([0, 1])('with %i GPUs, it is unprivileged and has the limits of its ticket', async (gpu) => {
    const log = await printed(
      'ana',
      `limits-${gpu}`,
      `id -u; grep -E 'CapBnd|NoNewPrivs|Seccomp:' /proc/self/status; cd /sys/fs/cgroup
       cat memory/memory.limit_in_bytes memory/memory.memsw.limit_in_bytes cpu*/cpu.cfs_quota_us pids/pids.max \\
         memory.max memory.swap.max cpu.max pids.max 2>/dev/null; touch /set/dogs 2>&1; touch /data/${gpu} && echo $PORT_WEB`,
      { resources: { gpu }, mounts: ['set', 'data'], ports: { web: 8080 } },
    );
    expect(log).toMatch(/^1001\nCapBnd:\t0+\nNoNewPrivs:\t1\nSeccomp:\t2\n/);
    expect(log).toMatch(/\n67108864\n(67108864|0)\n50000( 100000)?\n32\n.*Read-only file system\n8080\n$/);
  });

  test('the memory limit holds, and the status says what happened', async () => {
    const hog = (MiB) => `dd if=/dev/zero of=/dev/null bs=${MiB}M count=1 2>/dev/null`;
    expect(await printed('ana', 'hog', `${hog(32)} && echo fits && exec ${hog(128)}`)).toBe('fits\n');
    const { phase, reason, instances } = await lab.status('hog');
    expect([phase, instances[0].exitCode]).toEqual(['Failed', 137]);
    expect(reason.message).toMatch(/ran out of its 64 ?Mi/);
  });

  test("a file is there in the next lease, and another's home and the host's files are out of reach", async () => {
    const mounts = ['home', 'data', 'set'];
    const token = join(lab.folder, 'auth.json');
    const write = `echo mine >~/notes; echo ours >/data/notes; ln -s ${lab.folder} ~/out; ln -s ${token} $FAIRSLICE_OUTPUTS; sleep 2`;
    await printed('ana', 'first', write, { mounts });
    expect(JSON.stringify(await lab.status('first'))).not.toContain('auths');
    expect(statSync(srv('home/ana/notes')).uid).toBe(1001);

    const read = `cat ~/notes /data/notes /set/cats ~/out/auth.json ${token} ~/../ana/notes ${srv('home/ana/notes')} 2>/dev/null; true`;
    const logs = await Promise.all(['ana', 'bo', 'cy'].map((user) => printed(user, user, read, { mounts })));
    expect(logs).toEqual(['mine\nours\nmany\n', 'ours\nmany\n', 'ours\nmany\n']);
  });

  test('a mount that leads through a link, and a program that is not there, fail with their causes', async () => {
    await submit('ana', 'linked', script('ls /linked'), { mounts: ['linked'] });
    await submit('ana', 'typo', { image: podman.image, command: ['pyhton'] });
    expect((await over('linked')).reason.message).toMatch(/symbolic link/);
    expect((await over('typo')).phase).toBe('Failed');
    expect(await logOf('typo')).toMatch(/No such file/);
  });

  test("it reads its host's files and its role, and no other project's files", async () => {
    const template = (name, owner) => document('Template', name, { file: { path: name, content: `${name}\n` } }, owner);
    await lab.apply(
      project('optics'),
      template('motd'),
      template('ours', { project: 'physics' }),
      template('theirs', { project: 'optics' }),
    );
    await until(() => existsSync(join(lab.folder, '.fairslice/runners/lab/files/here.h1/projects/optics/theirs')));
    const read =
      'cd $FAIRSLICE_FILES; cat motd projects/*/*; until grep -o active $FAIRSLICE_ROLE_FILE; do sleep 0.2; done';
    expect(await printed('ana', 'reader', read, { active: 1 })).toBe('motd\nours\nactive\n');
  });

  test('apply refuses an image from another registry, with its field', async () => {
    const { code, json } = await lab.submit([sliceOf('evil', { image: 'localhost.example/busybox' })]);
    expect([code, json.errors[0].field]).toEqual([2, 'spec.groups.main.container.image']);
  });

  test.each([0, 1])('with %i GPUs, its ports and outputs are published, and TERM reaches it', async (gpu) => {
    const serve = `echo hello >/tmp/index.html; echo '{"calls":3}' >$FAIRSLICE_OUTPUTS; exec httpd -f -p $PORT_WEB -h /tmp`;
    await submit('ana', 'web', script(serve), { resources: { gpu }, ports: { web: 80, sip: '5060/udp' } });
    const [{ ports, outputs }] = (await lab.when('web', ({ instances }) => instances[0]?.outputs)).instances;
    expect([outputs, ports.sip.protocol]).toEqual([{ calls: 3 }, 'udp']);
    const page = () => fetch(`http://${ports.web.address}:${ports.web.port}`).then((answer) => answer.text());
    expect(await until(() => page().catch(() => false))).toBe('hello\n');
    await endAll('web');
    expect((await lab.status('web')).instances[0].exitCode).toBe(128 + 15);
  });

  test('the log has every run once, in order', async () => {
    const count = 'echo >>~/runs; n=$(wc -l <~/runs); seq $((n * 1000 - 999)) $((n * 1000)); [ $n = 3 ]';
    const log = await printed('ana', 'again', count, { restart: 'on-failure' });
    expect(log).toBe(Array.from({ length: 3000 }, (_, i) => `${i + 1}\n`).join(''));
  });

  test("a slow pull from a private registry holds up no other lease, and the image's own user is not taken", async () => {
    let open = () => {};
    registry.gate = new Promise((resolve) => {
      open = resolve;
    });
    const image = `${registry.address}/lab/train:v1`;
    for (const name of ['slow', 'impatient']) await submit('cy', name, { image });
    await until(() => registry.pulls.length > 0);
    expect(await printed('bo', 'quick', 'echo done')).toBe('done\n');
    await endAll('impatient');
    expect((await lab.status('slow')).phase).toBe('Ticketed');
    open();
    await over('slow');
    expect(await logOf('slow')).toBe('65534\nvoid\n');
    expect(registry.pulls).toHaveLength(1);
  });

  test("a pull that fails says why, and a registry's new password needs no restart", async () => {
    const container = { image: `${registry.address}/lab/train:v1`, pull: 'always' };
    registry.password = 'second';
    await submit('ana', 'stale', container);
    expect((await over('stale')).reason.message).toMatch(/could not pull .*train:v1: .*unauthorized/);
    logIn('second');
    await submit('ana', 'fresh', container);
    expect((await over('fresh')).phase).toBe('Ended');
  });

  test('leases have GPUs of their own, and keep them across restarts of the runner and of the instance', async () => {
    const show = script('echo $FAIRSLICE_GPUS $(ls /dev | grep nvidia); exec sleep 600');
    const lines = (name, count) =>
      until(async () => ((log) => log.length > count && log)((await logOf(name)).split('\n')));
    await submit('ana', 'one', show, { resources: { gpu: 1 } });
    await lab.reach('one', 'Running');
    await submit('bo', 'two', show, { resources: { gpu: 2 }, restart: 'always' });
    expect(await lines('one', 1)).toEqual(['GPU-aaaa nvidia0', '']);
    await lines('two', 1);
    await endAll('one');

    // An open stream of logs must not keep it from stopping.
    lab.server.child.kill('SIGTERM');
    expect(await once(lab.server.child, 'exit')).toEqual([0, null]);
    await podman.podman('kill', '--all');
    await up();
    const both = 'GPU-bbbb,GPU-cccc nvidia1 nvidia2';
    expect(await lines('two', 2)).toEqual([both, both, '']);
    expect(await printed('cy', 'three', 'echo $FAIRSLICE_GPUS', { resources: { gpu: 1 } })).toBe('GPU-aaaa\n');
    await endAll('two');
  });

  test("a container is gone at its lease's end, though it ignores TERM", async () => {
    await submit('ana', 'brief', script('trap "" TERM; sleep 600'), { duration: '10s' });
    const { reason, instances } = await over('brief');
    expect(instances[0]).toMatchObject({ exitCode: 137, phase: 'Ended' });
    expect([reason.code, instances[0].warning]).toEqual(['lease-ended', undefined]);
    expect(await podman.containers('--all')).toEqual([]);
  });

  test('with the runner dead, an image with no shell still stops at the end of its renewed lease', async () => {
    await submit('ana', 'orphan', { image: podman.bareImage, command: ['/sleep', '600'] }, { duration: '20s' });
    await lab.reach('orphan', 'Running');
    const [name] = await podman.containers();
    const [, instance] = /^fairslice-\w+-(.*)-0$/.exec(name);
    const ends = join(lab.folder, '.fairslice/runners/lab/containers', instance, 'run-0/ends');
    const { json } = await lab.run(['renew', 'slice', 'orphan', '--project', 'physics', '--duration', '20s', '--json']);
    await until(() => existsSync(ends) && 1000 * Number(readFileSync(ends, 'utf8')) > Date.parse(json.endsAt));
    await lab.kill(lab.server.child);

    await until(async () => (await podman.containers()).length === 0);
    const [{ State }] = JSON.parse(await podman.podman('inspect', name));
    expect(Date.parse(State.FinishedAt)).toBeGreaterThanOrEqual(Date.parse(json.endsAt));
    await up();
    expect((await over('orphan')).phase).toBe('Ended');
    expect(await podman.containers('--all')).toEqual([]);
  });
});
