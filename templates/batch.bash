# shellcheck shell=bash disable=SC2154
# Needs guard.bash, _xb_logs and _xb_unset. A guard that cannot prepare the job comes back
# here with its reason in XBATCH_UNGUARDED.

[[ -n ${XBATCH_UNGUARDED-} ]] || _xb_guard batch "$0" "$@"
for _xb_fd in ${_xb_logs[${SLURM_RESTART_COUNT:+1}+0]}; do [[ ! -f /dev/fd/$_xb_fd ]] || : >"/dev/fd/$_xb_fd"; done
echo "xbatch: the job runs without the guard: ${XBATCH_UNGUARDED:-it is missing from ${_xb_dir:-this installation} or cannot start on this node}" >&2
unset XBATCH_UNGUARDED XBATCH_SITE SLURM_XBATCH_SUBMISSION "${_xb_unset[@]}"
# The module's srun could not start here either.
PATH=${PATH//\/xbatch\/shims:/\/xbatch\/shims.off:}
