package slurm

import (
	"os/exec"
	"strconv"
	"syscall"

	"xbatch/internal/job"
)

// SideStep prepares a step of ours with one task on each of that many nodes, which runs beside the
// job's own steps whatever those have taken.
func SideStep(srun Program, env job.Env, jobID, name string, nodes int, args ...string) *exec.Cmd {
	count := strconv.Itoa(nodes)
	cmd := exec.Command(srun.Path)
	cmd.Args = srun.Argv(append([]string{
		"--overlap", "--nodes=" + count, "--ntasks=" + count, "--cpus-per-task=1",
		"--mpi=none", "--quiet", "--job-name=" + name,
	}, args...))
	// The job's variables would size this step like the job.
	cmd.Env = env.WithoutJob().With("SLURM_JOB_ID="+jobID, srun.Trail)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}
