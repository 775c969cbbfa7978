import { AWAIT_END } from './detached.ts';

/**
 * The shell that leads an instance's process group. It outlives the runner, so it is what records the exit
 * code and enforces the lease's end. Its arguments are a run's folder, the grace in seconds and the command,
 * which is passed on as it is and never parsed. So are the command's variables: each comes whole, as the value of
 * one of the `carriers`, since a shell would act on a variable named IFS or OPTIND, and arguments are public.
 *
 * Files in the folder:
 *   alive     a FIFO that the group holds open. Making it can succeed once, so a run starts once; and
 *             opening it shows whether the group lives, whatever has become of its process ids.
 *   pid       the group's id
 *   ends      when the lease ends, in seconds since 1970
 *   stopping  the group has been sent TERM
 *   exit      the command's exit code
 */
export const supervisor = (carriers: readonly string[]): string => `
run=$1 grace=$2
shift 2
trap '' TERM HUP
mkfifo "$run/alive" || exit
exec 3<>"$run/alive"
echo $$ >"$run/pid" || exit

stop_group() {
  [ -e "$run/stopping" ] || { true >"$run/stopping"; kill -s TERM 0; }
  sleep "$grace"
  kill -s KILL 0
}

(
  ${AWAIT_END}
  stop_group
) &

{
  (trap - TERM HUP; exec env -i ${carriers.map((name) => `"$${name}"`).join(' ')} "$@" 2>&1 3>&- 9>&1)
  echo $? >"$run/exit"
  exec >/dev/null
  stop_group &
} | cat >>"$run/../log"
# cat ends when the last process with the pipe has gone. Those that redirect their output still have it as 9.
kill -s KILL 0
`;
