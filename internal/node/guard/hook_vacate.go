package guard

import (
	"slices"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/node/ask"
	"xbatch/internal/node/lifecycle/blame"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

// vacateHook does for a restart in place what Slurm does between two allocations. Then it clears up the files
// of the last attempt, whose tasks have by then recorded all that they will.
type vacateHook struct {
	tools
	visit func(survey.Request, job.Env) event.Visited
}

func (h vacateHook) beforeScript(p *preparation) {
	found := h.vacate(p.env)
	if found.Ground != "" {
		p.objection = &event.Objection{Cause: record.DeadNode, Blame: found}
	}
	if !p.followsScript {
		return
	}
	h.journal.flush()
	events := slices.Concat(h.journal.read(), p.unrecorded)
	bounded.Run(ioTimeout, func() { ask.RemoveLeft(events) })
	moveAside(h.journal, events, h.journal.attempt()-1)
}

func (h vacateHook) vacate(env job.Env) news.Blame {
	e := h.visit(survey.Request{Purpose: survey.Vacate}, env)
	if e.Err != nil {
		h.journal.complain(news.CheckNodes, e.Err)
		return news.Blame{Ground: record.Unchecked}
	}
	found := blame.Sight{Nodes: e.Survey}.Dead()
	if occupied := e.Survey.Occupied(); len(found.Nodes) == 0 && len(occupied) > 0 {
		found = news.Blame{Nodes: occupied, Ground: record.HoldsLeftovers}
	}
	if len(found.Nodes) > 0 {
		h.journal.write(found)
	} else if len(e.Survey.With(survey.NoGuard)) > 0 { // nothing has been killed there
		found.Ground = record.Unchecked
	}
	return found
}
