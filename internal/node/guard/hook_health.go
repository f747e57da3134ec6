package guard

import (
	"slices"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

// healthHook objects to nodes on which health-command fails. A check that is itself broken must not
// cost a site its jobs.
type healthHook struct {
	tools
	visit func(survey.Request, job.Env) event.Visited
}

func (h healthHook) beforeScript(p *preparation) {
	e := h.check(p.env)
	if e.Err != nil {
		h.journal.write(news.RunsAnyway{Obstacle: news.CheckFailed{Err: e.Err}})
		return
	}
	hidden := e.Survey.WithHiddenGPUs()
	if len(hidden) > 0 {
		h.journal.write(news.NoVerdict{Nodes: hidden})
	}
	unhealthy := news.Unhealthy{Nodes: slices.DeleteFunc(slices.Clone(e.Survey), isHealthy)}
	if len(unhealthy.Nodes) == 0 {
		return
	}
	isBlamed := slices.ContainsFunc(e.Survey, mayHaveCommand)
	unhealthy.IsObserved = p.OnlyChecks && isBlamed
	h.journal.write(unhealthy)
	if !isBlamed {
		h.journal.write(news.RunsAnyway{Obstacle: news.CheckMissing{}})
		return
	}
	blame := news.Blame{Nodes: unhealthy.Event().Suspects, Ground: record.FailsCheck}
	p.objection = &event.Objection{Cause: record.Health, Blame: blame}
}

// check is made again if the job was suspended in the middle of it, since its time has run out meanwhile.
func (h healthHook) check(env job.Env) event.Visited {
	const mostTries = 3
	for try := 1; ; try++ {
		var e event.Visited
		frozen := isFrozenDuring(func() { e = h.visit(survey.Request{Purpose: survey.Health}, env) })
		hasPassed := e.Err == nil && !slices.ContainsFunc(e.Survey, func(n survey.Node) bool { return !isHealthy(n) })
		if hasPassed || !frozen || try == mostTries {
			return e
		}
	}
}

func isHealthy(n survey.Node) bool {
	return n.Fault != survey.NoAnswer && (len(n.Outputs) == 0 || n.Outputs[0].Failure == "")
}

// mayHaveCommand is false for a node that has not been told to run it, too.
func mayHaveCommand(n survey.Node) bool {
	return n.Fault == survey.NoAnswer || len(n.Outputs) > 0 && !n.Outputs[0].Unrunnable
}

// isFrozenDuring reports whether this process has stood still for a while during some work.
func isFrozenDuring(work func()) bool {
	const beat, gap = 200 * time.Millisecond, 2 * time.Second
	done, result := make(chan struct{}), make(chan bool)
	go func() {
		frozen := false
		for isDone := false; !isDone; {
			last := time.Now()
			select {
			case <-done:
				isDone = true
			case <-time.After(beat):
			}
			frozen = frozen || time.Since(last) > gap
		}
		result <- frozen
	}()
	work()
	close(done)
	return <-result
}
