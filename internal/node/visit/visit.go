// Package visit reaches every node of a job with one short step, whose task on each is the guard.
package visit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
	"xbatch/internal/survey"
)

const (
	// Patience is how long a node has to answer, beyond the time of a command that it must run.
	Patience = 20 * time.Second
	// startTime is the part of that in which a step is requested again while Slurm puts it off.
	startTime  = 15 * time.Second
	retryPause = 2 * time.Second
	stacksTime = 30 * time.Second
)

// Visit is a job to visit.
type Visit struct {
	// Plan says where the guard and Slurm are, and has the settings that the nodes go by.
	Plan plan.Plan
	Env  job.Env
	// JobID is the job's own number, and Address names it alone even in an array.
	JobID, Address string
	// Heterogeneous jobs take a step for each component.
	Heterogeneous bool
	// NodeLists has a list for each component to visit, from the first on.
	NodeLists []string
	// Running counts the sruns, which outlive their answers.
	Running *sync.WaitGroup

	skipped []string
}

// Without returns a visit that leaves those nodes out.
func (v Visit) Without(names []string) Visit {
	v.skipped = names
	return v
}

func (v Visit) hosts(client slurm.Client, component int) ([]string, error) {
	names, err := client.Hosts(v.NodeLists[component])
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(v.skipped, name) })
	if err == nil && len(names) == 0 {
		err = errors.New("the job has no nodes")
	}
	return names, err
}

// From returns the visit of the job that has env.
func From(p plan.Plan, env job.Env) Visit {
	id, components := job.In(env), job.Components(env)
	v := Visit{Plan: p, Env: env, JobID: id.ID, Address: id.Address, Heterogeneous: len(components) > 1}
	for _, suffix := range components {
		v.NodeLists = append(v.NodeLists, env.Get("SLURM_JOB_NODELIST"+suffix))
	}
	return v
}

// Run returns once every node has answered, or at the deadline. It fails, with Slurm's reason, only
// if no node of a component has.
func (v Visit) Run(r survey.Request) (survey.Survey, error) {
	client := slurm.NewClient(v.Env, v.Plan.Install.SlurmDir)
	deadline := time.Now().Add(Patience + commandTime(r.Purpose, v.Plan.Settings))
	parts := make([]survey.Survey, len(v.NodeLists))
	faults := make([]error, len(v.NodeLists))
	var all sync.WaitGroup
	for i := range v.NodeLists {
		c := component{Visit: v, offset: i, request: r, client: client, deadline: deadline}
		all.Go(func() { parts[i], faults[i] = c.visit() })
	}
	all.Wait()
	return slices.Concat(parts...), cmp.Or(faults...)
}

// commandTime is how long a node may take for the user's command.
func commandTime(purpose survey.Purpose, s settings.Settings) time.Duration {
	switch purpose {
	case survey.Health:
		return s.HealthTimeout
	case survey.Stacks:
		return stacksTime
	case survey.Vacate:
		return killTime
	default:
		return 0
	}
}

// component is the visit of one component, which for most jobs is the whole.
type component struct {
	Visit
	offset   int
	request  survey.Request
	client   slurm.Client
	deadline time.Time
}

// visit goes on requesting a step while Slurm puts it off. srun itself would wait a minute between tries.
func (c component) visit() (survey.Survey, error) {
	lastTry := time.Now().Add(startTime - retryPause)
	names, err := c.hosts(c.client, c.offset)
	if err != nil {
		return nil, err
	}
	for {
		found, err := c.visitNodes(names)
		if !isTemporary(err) || time.Now().After(lastTry) {
			return found, err
		}
		time.Sleep(retryPause)
	}
}

// visitNodes queries the controller for what the job holds only where that matters: to check on the GPUs, or
// after a refusal, since the job's variables still name the nodes that it has lost.
func (c component) visitNodes(names []string) (survey.Survey, error) {
	var refused error
	if !c.request.Purpose.NeedsGPUs() {
		found, err := c.visitHeld(names, nil)
		if !isRefusal(err) || isTemporary(err) {
			return found, err
		}
		refused = err
	}
	held, err := c.holdings()
	if errors.Is(err, job.ErrAway) { // after a refusal they stay unknown
		return nil, cmp.Or(refused, err)
	}
	if refused != nil && !slices.ContainsFunc(names, held.hasLost) {
		return nil, refused
	}
	return c.visitHeld(names, held)
}

func (c component) holdings() (holdings, error) {
	if slurm.ReadSite(c.Env, c.Plan.Install.SlurmDir).HidesNodes { // scontrol would refuse, and in 22.05 it crashes
		return nil, nil
	}
	if c.Heterogeneous {
		return c.client.GPUsByNode(fmt.Sprintf("%s+%d", c.JobID, c.offset))
	}
	return c.client.GPUsByNode(c.Address)
}

// options allows for holdings that the site hides. Nothing then shows whether a step has got all of the
// job's GPUs, so a health check takes only the kind that always does.
func (c component) options(release job.Release, held holdings) [][]string {
	purpose := c.request.Purpose
	switch {
	case len(held) > 0:
		return optionsToTry(release, purpose, held.hasGPUs())
	case purpose != survey.Health:
		return optionsToTry(release, purpose, true)
	case c.Env.Get("SLURM_JOB_GPUS") != "":
		return optionsToTry(release, purpose, true)[:2]
	}
	return optionsToTry(release, purpose, false)
}

// visitHeld starts a step on the nodes that the job still has, with the first options that are accepted.
func (c component) visitHeld(names []string, held holdings) (survey.Survey, error) {
	kept := slices.DeleteFunc(slices.Clone(names), held.hasLost)
	if len(kept) == 0 {
		return nil, fmt.Errorf("the job has lost %s", survey.List(names))
	}
	nodes := nodeSet{list: c.NodeLists[c.offset], count: len(kept)}
	if len(kept) < len(names) || len(c.skipped) > 0 {
		nodes.list = c.client.List(kept)
	}
	version, _ := c.client.Run("scontrol", "--version") // without it, the options are those that every release knows
	var answers map[string]answer
	var err error
	for _, options := range c.options(job.ParseRelease(version), held) {
		answers, err = c.runStep(nodes, options)
		if !isRefusal(err) || isTemporary(err) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return assemble(names, held, answers, c.request.Purpose), nil
}
