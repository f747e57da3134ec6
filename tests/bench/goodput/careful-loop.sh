#!/bin/bash
#SBATCH --requeue --open-mode=append --signal=B:USR1@15
# The same as an expert writes it. An output gets its name only once it is whole. Warned of its time limit,
# the loop finishes the sample at hand and requeues itself.
set -euo pipefail
warned=
trap 'warned=yes' USR1
for part in $(seq "$1"); do
	[[ ! -e part$part.rows ]] || continue
	if [[ $warned ]]; then
		scontrol requeue "$SLURM_JOB_ID"
		exit 85
	fi
	srun --kill-on-bad-exit solve "part$part" "${@:2}" >draft
	mv draft "part$part.rows"
done
cat part*.rows >result
