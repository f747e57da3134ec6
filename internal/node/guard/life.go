package guard

import (
	"cmp"
	"slices"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/visit"
	"xbatch/internal/survey"
)

// logOffset changes whenever the script, or anything that it has started, writes to the log.
func (b *batch) logOffset() uint64 { return b.stdout.Read() + b.stderr.Read() }

// sample seeks a sign of life on this node.
func (b *batch) sample(a action.Sample) {
	e := event.Sampled{AfterKill: b.isAfterKill()}
	b.await(func() event.Event {
		e.Output = b.logOffset()
		if len(b.plan.ProgressFiles) > 0 {
			e.Output = cmp.Or(b.files.digest(), b.files.last.Load())
			e.NoFiles = e.Output == noFiles
		}
		if e.Output != a.Output {
			return e
		}
		node := visit.Here(survey.Request{Purpose: survey.Watch}, b.plan.Settings, b.env)
		e.Supervisor = node.Supervisor
		e.StepRuns = len(proctree.Steps(procfs.Read(procfs.Own()))) > 0
		if len(b.plan.ProgressFiles) == 0 {
			e.Activity = node.Activity
		}
		return e
	})
}

func (b *batch) visit(r survey.Request, env job.Env) event.Visited {
	e, v := event.Visited{Purpose: r.Purpose}, visit.From(b.plan, env)
	v.Running = &b.visits
	// To watch a job of one node takes no step.
	isAlone := slices.Equal(v.NodeLists, []string{b.plan.Job.Node})
	if !isAlone || r.Purpose != survey.Watch && r.Purpose != survey.Stacks {
		e.Survey, e.Err = v.Run(r)
		return e
	}
	e.Survey = survey.Survey{visit.Here(r, b.plan.Settings, env)}
	if r.Purpose == survey.Watch { // a step would have shown that the controller is away
		_, e.Err = b.client.Status(b.job.Address)
	}
	return e
}
