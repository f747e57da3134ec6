#!/bin/bash
#SBATCH --nodes=4 --ntasks-per-node=1 --exclusive --mem=1G --time=15 --no-kill
# The same as an expert writes it. It starts the step again after a crash or a hang, and has a spare for a dead
# node. Its argument is how many seconds without a checkpoint are a hang.
set -euo pipefail
MASTER_ADDR=$(hostname)
export MASTER_ADDR MASTER_PORT=29500
hang_seconds=$1
ranks=3
mapfile -t nodes < <(scontrol show hostnames)

stalled() {
	[[ -z $(find started checkpoint -newermt "$hang_seconds seconds ago" 2>/dev/null) ]]
}

# With a dead node srun does not return until Slurm notices, so the tasks report their own failure.
# Its step also keeps its CPUs, hence --overlap.
attempt() {
	local step working=("${nodes[@]:0:ranks}")
	rm -f failed
	touch started
	srun --overlap --kill-on-bad-exit --nodes=$ranks --ntasks=$ranks --nodelist="$(IFS=, && echo "${working[*]}")" \
		sh -c 'train || { touch failed; exit 1; }' &
	step=$!
	while kill -0 $step 2>/dev/null; do
		if [[ -e failed ]] || stalled; then
			kill -KILL $step
			break
		fi
		sleep 0.5
	done
	wait $step
}

# Slurm itself takes ten seconds to give up on a step, and five minutes on a node.
answering_nodes() {
	local node
	for node in "${nodes[@]}"; do
		timeout --signal=KILL 5 srun --overlap --nodes=1 --ntasks=1 --nodelist="$node" echo "$node" &
	done | sort --version-sort
}

for _ in {1..10}; do
	if attempt; then exit 0; fi
	mapfile -t nodes < <(answering_nodes)
	((${#nodes[@]} >= ranks)) || break
done
exit 1
