# shellcheck shell=bash disable=SC1090,SC2154
# Needs _xb_nodes. Without a guard nothing hides the spare nodes, so the job gives them back. On more nodes than
# it has asked for, the script might get another result.

_xb_refuse() {
	echo "xbatch: the script does not run, since a job with spare nodes and no guard must $1" >&2
	exit 1
}

# The last task of an array has the id of the whole array.
_xb_job=$SLURM_JOB_ID
[[ ${SLURM_ARRAY_JOB_ID-} != "$_xb_job" ]] || _xb_job+=_$SLURM_ARRAY_TASK_ID

# --no-kill cannot be taken back, so the rest does what Slurm would do without it.
_xb_lacks_node() {
	local held
	held=$(squeue --noheader "--jobs=$_xb_job" --states=running --format=%D 2>/dev/null) && [[ $held ]] && ((held < _xb_nodes))
}

# A refusal may be of a job that another has just requeued. The sleep lasts until Slurm's TERM.
_xb_check() {
	_xb_lacks_node || return 0
	echo "xbatch: the job has lost a node" >&2
	scontrol requeue "$_xb_job" || { _xb_lacks_node && scancel "$_xb_job"; }
	sleep 60
}
_xb_code=$(declare -p PATH _xb_job _xb_nodes && declare -f _xb_lacks_node _xb_check)

# srun waits for its epilog, so the script does not get past a step that was lost with its node. A job that this one
# submits inherits the path, so no other user may learn its last part.
for _xb_own in /tmp /dev/shm; do
	_xb_own=$(command -p mktemp -d "$_xb_own/.xbatch-job.XXXXXXXX" 2>/dev/null) &&
		_xb_epilog=$(command -p mktemp "$_xb_own/XXXXXXXXXXXX") &&
		printf '#!%s -p\n%s\n_xb_check\n' "$BASH" "$_xb_code" >"$_xb_epilog" &&
		command -p chmod 700 "$_xb_epilog" && [[ -x $_xb_epilog ]] && break
	false
done || _xb_refuse "run a file in /tmp or /dev/shm"

# scontrol writes the new variables to its working directory, and the job's may be read-only.
if ! (cd "$_xb_own" && scontrol update "JobId=$_xb_job" "NumNodes=$_xb_nodes" >/dev/null) || ! . "$_xb_own/slurm_job_${SLURM_JOB_ID}_resize.sh"; then
	_xb_refuse "give those back"
fi

# A task on each of two nodes outlives any one death. The job's variables would size this step like the job.
(
	for _xb_name in "${!SLURM_@}" "${!SRUN_@}"; do [[ $_xb_name == SLURM_@(CONF*|JOB_ID) ]] || unset "$_xb_name"; done
	srun --overlap --no-kill --kill-on-bad-exit=0 --wait=0 --nodes=2 --ntasks=2 --cpus-per-task=1 --mem=0 --gres=none --mpi=none \
		--job-name=xbatch-watcher "$BASH" -pc "$_xb_code; while sleep 20; do _xb_check; done" &
) </dev/null &>/dev/null
export SLURM_EPILOG=$_xb_epilog
