package guard

import (
	"slices"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/visit"
	"xbatch/internal/survey"
)

func (b *batch) visit(r survey.Request, env job.Env) event.Visited {
	return b.visitWithout(nil, r, env)
}

func (b *batch) visitWithout(skipped []string, r survey.Request, env job.Env) event.Visited {
	e, v := event.Visited{Purpose: r.Purpose}, visit.From(b.plan, env).Without(skipped)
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
