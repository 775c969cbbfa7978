import { execFileSync } from 'node:child_process';

/** Tests that run the CLI get the sources as they are now. Suites that run side by side must share one build. */
export default function build() {
  if (process.env.FAIRSLICE_BUILT) return;
  execFileSync(process.execPath, ['scripts/build.js'], { stdio: 'inherit' });
}
