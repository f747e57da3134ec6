package visit

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
	"xbatch/internal/survey"
)

// sampleTime is how long the use of CPUs is measured for.
const sampleTime = 500 * time.Millisecond

// describe adds all that xctl status shows.
func describe(node *survey.Node, j procfs.Job, s settings.Settings, env job.Env) {
	if own, guarded := planOf(j, env); guarded {
		s, node.Guarded = own.Settings, own.Acts()
	}
	gpus := make(chan []survey.GPU, 1)
	go func() { gpus <- readGPUs(env) }()
	began, before := time.Now(), procfs.CPUTime(j.Tops())
	node.Savers = proctree.ToCheckpoint(look(node, j, s), s).Names()
	node.Activity = 0 // it means nothing without a second visit
	time.Sleep(sampleTime - time.Since(began))
	cores := max(procfs.CPUTime(j.Tops())-before, 0).Seconds() / time.Since(began).Seconds()
	used, limit, limited := procfs.JobMemory()
	if !limited {
		used = procfs.PrivateMemory(j.Tops())
	}
	node.Usage = &survey.Usage{Cores: math.Round(10*cores) / 10, MemoryMB: used, LimitMB: limit, GPUs: <-gpus}
	if path, written, ok := procfs.Output(j.Script); ok {
		node.Log = &survey.Log{Path: path, Written: written}
	}
}

// planOf finds the plan of a guarded job, in the environment of its processes.
func planOf(j procfs.Job, env job.Env) (plan.Plan, bool) {
	for state := range procfs.Walk(j.Tops()) {
		p, err := plan.Unpack(procfs.Environ(state.PID).Get(plan.JobVariable))
		if err == nil && p.Job.ID == env.Get("SLURM_JOB_ID") { // a job inherits its submitter's
			return p, true
		}
	}
	return plan.Plan{}, false
}

// readGPUs gives none unless Slurm has given the job some, since nvidia-smi may show those of others.
func readGPUs(env job.Env) []survey.GPU {
	if env.Get("SLURM_STEP_GPUS") == "" {
		return nil
	}
	// What a failing or hanging one has printed so far is true all the same.
	lines, _ := linux.Command{Argv: linux.Shell("nvidia-smi " + shell.Join(survey.GPUQuery)), Env: env, Limit: 5 * time.Second}.Run()
	all, own := survey.ParseGPUs(strings.Join(lines, "\n")), strings.Split(env.Get("SLURM_STEP_GPUS"), ",")
	if len(all) <= len(own) { // a cgroup hides the others, and the job's are numbered from 0
		return all
	}
	return slices.DeleteFunc(all, func(gpu survey.GPU) bool { return !slices.Contains(own, strconv.Itoa(gpu.Index)) })
}
