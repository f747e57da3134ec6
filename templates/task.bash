# shellcheck shell=bash disable=SC2154
# Needs guard.bash, off.bash, _xb_unset and _xb_token. The command line that evaluates this goes
# on to exec "$@".

[[ -n $_xb_off ]] || _xb_guard task "$@"
# One line for a node. The caller of a daemon step must hear from every task.
[[ -n $_xb_off || ${SLURM_LOCALID-} != 0 ]] || echo "xbatch: the step runs without the guard on ${SLURMD_NODENAME-}: it is missing from $_xb_dir or cannot start there" >&2
[[ -z $_xb_token ]] || printf '%s {"kind":"unguarded","rank":%d,"tasks":%d}\n' "$_xb_token" "${SLURM_PROCID-0}" "${SLURM_NTASKS-0}" >&2
[[ -z ${SLURM_XBATCH_PRELOAD+given} ]] || export LD_PRELOAD=$SLURM_XBATCH_PRELOAD
unset SLURM_XBATCH_PRELOAD SLURM_XBATCH_TASK SLURM_XBATCH_LAUNCHER "${_xb_unset[@]}"
# Slurm looks in the working directory after PATH.
[[ $1 == */* ]] || type -P -- "$1" >/dev/null || set -- "./$1" "${@:2}"
