package visit

import (
	"os/exec"
	"slices"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/internal/slurm"
	"xbatch/internal/survey"
	"xbatch/rewrite"
)

// jobVariables are those of the script's that a watcher needs, and that Slurm does not give a step.
var jobVariables = []string{
	"SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID", "SLURM_RESTART_COUNT", "SLURM_CLUSTER_NAME",
	"SLURM_JOB_USER", "SLURM_JOB_ACCOUNT", "SLURM_JOB_PARTITION",
}

// Watchers prepares a step that stays, with a watcher on each node. It outlives any of them. Each try takes
// the next of the options that a site may refuse.
func (v Visit) Watchers(try int) (*exec.Cmd, error) {
	client := slurm.NewClient(v.Env, v.Plan.Install.SlurmDir)
	srun, err := slurm.FindSrun(v.Plan.Install.Srun, v.Plan.Install.SlurmDir, v.Env)
	if err != nil {
		return nil, err
	}
	names, err := v.hosts(client, 0)
	if err != nil {
		return nil, err
	}
	version, _ := client.Run("scontrol", "--version") // without it, the options are those that every release knows
	options := optionsToTry(job.ParseRelease(version), survey.Watch, false)
	task := rewrite.Visitor(v.Plan, rewrite.Watcher, "")
	args := []string{
		"--nodelist=" + client.List(names), "--no-kill", "--kill-on-bad-exit=0", "--wait=0", "--cpu-bind=none",
	}
	args = slices.Concat(args, options[try%len(options)], task.Args)
	cmd := slurm.SideStep(srun, v.Env, v.JobID, "xbatch-watcher", len(names), args...)
	own := []string{plan.TaskVariable + "=" + v.Plan.Pack(), plan.NameVariable + "=" + v.Env.Get("SLURM_JOB_NAME")}
	cmd.Env = job.Env(cmd.Env).With(slices.Concat(task.Env, own, v.Env.Only(jobVariables...))...)
	return cmd, nil
}
