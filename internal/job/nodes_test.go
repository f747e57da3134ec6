package job

import (
	"slices"
	"testing"
)

func TestOnNodesShowsEachNodeAsItIs(t *testing.T) {
	env := Env{
		"SLURM_JOB_NODELIST=n[1-4]", "SLURM_NNODES=4", "SLURM_JOB_CPUS_PER_NODE=8(x2),4,8",
		"SLURM_TASKS_PER_NODE=2(x2),1,2", "SLURM_NTASKS=7", "HOME=/home",
	}
	want := Env{
		"SLURM_JOB_NODELIST=n[1,3-4]", "SLURM_NNODES=3", "SLURM_JOB_CPUS_PER_NODE=8,4,8",
		"SLURM_TASKS_PER_NODE=2,1,2", "SLURM_NTASKS=5", "HOME=/home",
	}
	got := env.OnNodes([]string{"n1", "n2", "n3", "n4"}, []string{"n1", "n4", "n3"}, "n[1,3-4]")
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
