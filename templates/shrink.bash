# shellcheck shell=bash disable=SC1090,SC2154
# Needs _xb_nodes. Without a guard nothing hides the spare nodes, so the job gives them back. On more nodes than
# it has asked for, the script might get another result.

_xb_resize=slurm_job_${SLURM_JOB_ID}_resize
if ! scontrol update "JobId=$SLURM_JOB_ID" "NumNodes=$_xb_nodes" >/dev/null || ! . "./$_xb_resize.sh"; then
	echo "xbatch: the script does not run, since the job can neither hide its spare nodes nor give them back" >&2
	exit 1
fi
command -p rm -f "$_xb_resize".{sh,csh}
