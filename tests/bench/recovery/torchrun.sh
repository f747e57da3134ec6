#!/bin/bash
#SBATCH --nodes=4 --ntasks-per-node=1 --exclusive --mem=1G --time=15 --no-kill
# The same under torchrun, as an expert sets it up. Of four agents three work, and the fourth waits in the rendezvous
# as a spare. A hang ends by the collective's timeout.
set -euo pipefail
FIRST_HOST=$(hostname)
export FIRST_HOST
# Each round gets a new port for its rank 0, which may then be on another node.
export TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1

# A node counts as dead after three heartbeats, which by default take 15 s.
# The lab's nodes share one host name, so is_host says which of them holds the store.
agent() {
	exec torchrun --nnodes=3 --nproc-per-node=1 --max-restarts=10 \
		--rdzv-backend=c10d --rdzv-endpoint="$FIRST_HOST" --rdzv-id="$SLURM_JOB_ID" \
		--rdzv-conf="keep_alive_interval=1,is_host=$((SLURM_NODEID == 0))" \
		--no-python train
}
export -f agent

# The step, like the job, must outlive a node that Slurm sets DOWN.
srun --no-kill bash -c agent
