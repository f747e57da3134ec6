package restart

import (
	"slices"

	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// Place is what a restart in this allocation depends on.
type Place struct {
	Roster Roster
	// Unfit are nodes that seem to be dead, and so are no spares for now.
	Unfit []string
	// Brief counts the attempts in a row, up to this one, that have ended within a minute.
	Brief int
	// LimitIsNear means that the time limit could strike before the next attempt is able to see to it.
	LimitIsNear bool
	// OrderAstray means that a signal to the steps got no reply, and may yet reach those of the next attempt.
	OrderAstray bool
	// IsCrowded means that a step on a dead node keeps its CPUs on the others, so that later steps must overlap.
	// StepsShare means that the script counts on Slurm to keep its steps apart.
	IsCrowded, StepsShare bool
}

// IsInPlace reports whether the settings want the script run again in the same allocation after that cause.
func IsInPlace(cause record.Cause, s settings.Settings) bool {
	return RuleFor(cause).Stays.holds(s)
}

// again follows a cause that is tried in place first.
func (f Facts) again() Decision {
	if obstacle := f.obstacleToRestart(); obstacle != nil {
		return f.doWithout(obstacle)
	}
	if hindrance := f.hindrance(); hindrance != 0 {
		return f.insteadOfRestart(hindrance)
	}
	f.Blame.Nodes = f.Place.Roster.AtWork(f.Blame.Nodes)
	hindrance := news.FirstNodeIsSuspect
	if !slices.Contains(f.Blame.Nodes, f.Plan.Job.Node) {
		roster, swap := f.Place.Roster.Replace(f.Blame, f.Place.Unfit)
		if len(swap.In) == len(f.Blame.Nodes) {
			return Restart{Roster: roster, Swap: swap}
		}
		hindrance = news.NoSpare
	}
	if f.Blame.Ground.RulesOut() {
		return f.insteadOfRestart(hindrance)
	}
	return f.onSuspects(hindrance)
}

func (f Facts) hindrance() news.Hindrance {
	switch {
	case f.InGrace:
		return news.InGrace
	case f.Place.LimitIsNear && IsWanted(record.Timeout, f.Plan.Settings):
		return news.LimitIsNear
	case f.Place.OrderAstray:
		return news.OrderAstray
	case f.Blame.Ground == record.Unchecked:
		return news.NodesUnchecked
	case f.Place.IsCrowded && f.Place.StepsShare:
		return news.StepsShareNodes
	}
	return 0
}

// onSuspects gives nodes that answer a second chance, and more where the queue would bring no others.
func (f Facts) onSuspects(hindrance news.Hindrance) Decision {
	wasSuspected := func(name string) bool { return slices.Contains(f.Past.Suspected, name) }
	if f.Course.Progressed || !slices.ContainsFunc(f.Blame.Nodes, wasSuspected) || f.Obstacle() != nil {
		return Restart{Roster: f.Place.Roster}
	}
	d := f.insteadOfRestart(hindrance)
	if requeue, isRequeue := d.(Requeue); isRequeue && requeue.Kept != nil {
		return Restart{Roster: f.Place.Roster}
	}
	return d
}

func (f Facts) insteadOfRestart(hindrance news.Hindrance) Decision {
	switch d := f.throughQueue().(type) {
	case Requeue:
		d.Hindrance = hindrance
		return d
	case GiveUp:
		d.Hindrance = hindrance
		return d
	default:
		return d
	}
}
