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

const (
	// sampleTime is how long signs of life and the use of CPUs are measured for.
	sampleTime = 500 * time.Millisecond
	// watchedSampleTime takes its place where signs of life matter, since those are often seconds apart.
	watchedSampleTime = 3 * time.Second
	// gpuQueryTime is how long nvidia-smi may take.
	gpuQueryTime = 5 * time.Second
)

// addStatus adds all that xctl status shows. s are the settings for a job without its own.
func addStatus(node *survey.Node, j procfs.Job, s settings.Settings, env job.Env) {
	own, told := jobPlan(j, env)
	if told != nil {
		s, node.Guarded = own.Settings, own.Acts()
		node.Attempt, _ = strconv.Atoi(told.Get(plan.AttemptVariable)) // a script may have unset it
		node.Hides = own.Job.Hidden
	}
	gpus := make(chan []survey.GPU, 1)
	go func() { gpus <- readGPUs(env) }()
	began, before := time.Now(), procfs.CPUTime(j.Tops())

	found := readProcesses(j, s)
	activities := found.activities()
	addProcesses(node, j, found.work, s)
	node.Savers = proctree.ToCheckpoint(found.work, s).Names()
	node.Monitors, node.Daemons = namesOf(found.monitors), namesOf(found.daemons)

	wait := sampleTime
	if s.Watches() {
		wait = watchedSampleTime
	}
	time.Sleep(wait - time.Since(began))
	node.Life = &survey.Life{Seconds: wait.Seconds(), Active: found.activeSince(activities)}
	cores := max(procfs.CPUTime(j.Tops())-before, 0).Seconds() / time.Since(began).Seconds()
	used, limit, limited := procfs.JobMemory()
	if !limited {
		used = procfs.PrivateMemory(j.Tops())
	}
	node.Usage = &survey.Usage{Cores: math.Round(10*cores) / 10, MemoryMB: used, LimitMB: limit, GPUs: <-gpus}
	path, written, ok := procfs.Output(j.Script)
	if ok {
		node.Log = &survey.Log{Path: path, Written: written}
	}
}

// jobPlan finds the plan of a guarded job in the environment of one of its processes, and returns both.
// That is nil if there is none.
func jobPlan(j procfs.Job, env job.Env) (plan.Plan, job.Env) {
	tops := j.Tops()
	if j.HasBatchGuard { // before the script, only its hooks have the plan
		tops = append(tops, j.Script)
	}
	for state := range procfs.Walk(tops) {
		told := procfs.Environ(state.PID)
		p, err := plan.Unpack(told.Get(plan.JobVariable))
		if err == nil && p.Job.ID == env.Get("SLURM_JOB_ID") { // a job inherits its submitter's
			return p, told
		}
	}
	return plan.Plan{}, nil
}

// stepGPUs lists the GPUs of the step that has env, by their numbers on the node.
func stepGPUs(env job.Env) []string {
	return strings.FieldsFunc(env.Get("SLURM_STEP_GPUS"), func(r rune) bool { return r == ',' })
}

// readGPUs gives none unless Slurm has given the job some, since nvidia-smi may show those of others.
func readGPUs(env job.Env) []survey.GPU {
	own := stepGPUs(env)
	if len(own) == 0 {
		return nil
	}
	query := linux.Shell("nvidia-smi " + shell.Join(survey.GPUQuery))
	// What a failing or hanging one has printed so far is true all the same.
	lines, _ := linux.Command{Argv: query, Env: env, Limit: gpuQueryTime}.Run()
	return keepOwn(survey.ParseGPUs(strings.Join(lines, "\n")), own)
}

// keepOwn leaves out the GPUs of other jobs.
func keepOwn(listed []survey.GPU, own []string) []survey.GPU {
	if len(listed) <= len(own) { // a cgroup hides the others, and the job's are numbered from 0
		return listed
	}
	return slices.DeleteFunc(listed, func(gpu survey.GPU) bool {
		return !slices.Contains(own, strconv.Itoa(gpu.Index))
	})
}
