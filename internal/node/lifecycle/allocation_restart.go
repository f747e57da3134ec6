package lifecycle

import (
	"slices"
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

// premises is what outlasts an attempt, and matters to a restart in place.
type premises struct {
	roster restart.Roster
	// pulseless are the nodes that have no pulse, spares too. unfit are those of them that seem to be dead.
	pulseless, unfit []string
	// brief counts the attempts in a row that have ended soon, before the present one.
	brief                 int
	orders                orders
	isCrowded, stepsShare bool
	limit                 limit
}

// orders follows those to end or to save. They go to whichever steps the job has when they get there, so none
// may be left for the next attempt.
type orders struct {
	underWay int
	// isAstray means that one has got no reply.
	isAstray bool
}

func (o *orders) note(actions []action.Action) {
	for _, a := range actions {
		visit, _ := a.(action.Visit)
		_, isSignal := a.(action.SignalSteps)
		if isSignal || visit.Request.Purpose == survey.Save {
			o.underWay++
		}
	}
}

func (o *orders) noteReply(e event.Event) {
	switch e := e.(type) {
	case event.Relayed:
		o.underWay--
		o.isAstray = o.isAstray || e.IsAstray
	case event.Visited:
		if e.Purpose == survey.Save { // a step does nothing once its srun has gone
			o.underWay--
		}
	}
}

// place is what they mean for the restart that would follow an attempt.
func (p *premises) place(now time.Time, a *Attempt) restart.Place {
	place := restart.Place{
		Roster:      p.roster,
		Unfit:       p.unfit,
		Brief:       p.brief,
		LimitIsNear: p.limit.isNear(now),
		OrderAstray: p.orders.isAstray,
		IsCrowded:   p.isCrowded || a.hasLostNode(),
		StepsShare:  p.stepsShare,
	}
	if !a.isUnstarted() {
		place.Brief = restart.BriefAfter(p.brief, a.length())
	}
	return place
}

func (a *Allocation) pulseChanged(pulseless []string) {
	a.premises.pulseless, a.premises.unfit = pulseless, pulseless
	if slices.Contains(pulseless, a.plan.Job.Node) { // this node lives, so the fault is the step's
		a.premises.unfit = nil
	}
	isSpare := func(name string) bool { return !slices.Contains(a.premises.roster.Working, name) }
	a.attempt.look.hasSpare = a.premises.roster.HasSpare(a.premises.unfit)
	a.attempt.pulseChanged(slices.DeleteFunc(slices.Clone(pulseless), isSpare))
}

// stepsShare sends a job whose steps overlap back to the queue, since they would now all run at once.
func (a *Allocation) stepsShare() {
	a.premises.stepsShare = true
	mayStop := a.attempt.phase == running && a.attempt.mayFail()
	if a.premises.isCrowded && mayStop && a.attempt.mayRequeue(record.DeadNode) {
		a.attempt.stop(record.DeadNode, news.Noticed{Cause: record.DeadNode, Sequel: news.AttemptStops})
	}
}

// restart begins the next attempt. One whose script has not run keeps its number, and only changes its nodes.
func (a *Allocation) restart(facts restart.Facts, d restart.Restart) {
	if facts.Unstarted {
		a.say(d.Swap)
	} else {
		line := news.Restarting{Cause: facts.Cause, Course: facts.Course, Swap: d.Swap}
		line.Failures, line.Most = facts.Streak().Count(), a.plan.MaxFailures
		a.say(line)
		a.past = a.past.After(a.attempt.legacy(facts.Blame, line)...)
	}
	a.premises.roster = d.Roster
	a.premises.brief, a.premises.isCrowded = facts.Place.Brief, facts.Place.IsCrowded
	a.do(action.Renew{Past: a.past, Working: d.Roster.Working, Dismissed: d.Swap.Out, IsCrowded: a.premises.isCrowded})
	a.beginAttempt()
	if !facts.Unstarted {
		a.say(news.Restarted{Past: a.past})
	}
	a.do(action.Prepare{Clears: true})
}

// legacy is what the record will say of the attempt, as far as that matters to the next.
func (a *Attempt) legacy(blame news.Blame, end news.Restarting) []record.Event {
	events := []record.Event{blame.Event(), end.Event()}
	if a.kills.count > 0 || !a.kills.stepLost.IsZero() {
		events = append(events, record.Event{Kind: record.OutOfMemory})
	}
	return events
}
