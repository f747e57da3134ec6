#!/bin/bash
#SBATCH --requeue --open-mode=append --signal=B:USR1@15
# The same as an expert writes it. It stops at any failure, and saves and requeues itself at its
# time limit or a preemption.
set -euo pipefail
rm -f stop
trap 'touch stop; scancel --signal=USR1 "$SLURM_JOB_ID"' USR1
# A program that cannot save would meet its time limit again, for ever.
[[ $4 == saves ]] || trap : USR1

# A grace time starts with TERM to the tasks, which this turns into a request to save.
# shellcheck disable=SC2016
task='"$@" & child=$!; trap "touch stop; kill -USR1 $child" TERM USR1
wait $child; status=$?; if [ -e stop ]; then wait; status=0; fi; exit $status'

for part in $(seq "$1"); do
	srun --kill-on-bad-exit bash -c "$task" task solve "part$part" "${@:2}" > >(tee -a output) &
	step=$! status=0
	wait "$step" || status=$?
	# The trap interrupts the first wait.
	if kill -0 "$step" 2>/dev/null; then wait "$step" && status=0 || status=$?; fi
	((status == 0)) || exit "$status"
	if [[ -e stop ]]; then
		scontrol requeue "$SLURM_JOB_ID"
		exit 85
	fi
done
cat part*.rows* >result
