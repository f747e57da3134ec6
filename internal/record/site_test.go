package record

import (
	"testing"

	"xbatch/internal/job"
)

func TestAllocationOf(t *testing.T) {
	for want, env := range map[Allocation]job.Env{
		{Nodes: 3, CPUs: 20, GPUs: 12}: {
			"SLURM_JOB_NUM_NODES=3", "SLURM_JOB_CPUS_PER_NODE=8(x2),4", "SLURM_GPUS_ON_NODE=4",
		},
		{Nodes: 2, CPUs: 2, GPUs: 3}: {
			"SLURM_JOB_NUM_NODES=2", "SLURM_JOB_CPUS_PER_NODE=1(x2)", "SLURM_GPUS=a100:3", "SLURM_GPUS_ON_NODE=2",
		},
		{Nodes: 3, CPUs: 9}: {
			"SLURM_JOB_ID=7", "SLURM_JOB_ID_HET_GROUP_0=7", "SLURM_JOB_ID_HET_GROUP_1=8",
			"SLURM_JOB_NUM_NODES_HET_GROUP_0=1", "SLURM_JOB_NUM_NODES_HET_GROUP_1=2",
			"SLURM_JOB_CPUS_PER_NODE_HET_GROUP_0=1", "SLURM_JOB_CPUS_PER_NODE_HET_GROUP_1=4(x2)",
		},
	} {
		got := AllocationOf(env)
		if got != want {
			t.Errorf("%q: got %+v", env, got)
		}
	}
}
