# shellcheck shell=bash disable=SC2154
# Needs guard.bash, off.bash and _xb_logs. A guard that cannot prepare the job comes back
# here with its reason in XBATCH_UNGUARDED.

if [[ -n $_xb_off ]] && (_xb_guard off "$0"); then
	# The shims take our flags out of an srun, and our prefix out of the script's path.
	PATH=$_xb_dir/bin:$PATH
else
	# 3 means that the job has already ended for good, so its script must not run again.
	(($? != 3)) || _xb_off=''
	[[ -n $_xb_off${XBATCH_UNGUARDED-} ]] || _xb_guard batch "$0" "$@"
	for _xb_fd in ${_xb_logs[${SLURM_RESTART_COUNT:+1}+0]}; do [[ ! -f /dev/fd/$_xb_fd ]] || : >"/dev/fd/$_xb_fd"; done
	echo "xbatch: the job runs without the guard: ${XBATCH_UNGUARDED:-it is missing from ${_xb_dir:-this installation} or cannot start on this node}" >&2
	# The module's srun could not start here either.
	PATH=${PATH//\/xbatch\/shims:/\/xbatch\/shims.off:}
fi
