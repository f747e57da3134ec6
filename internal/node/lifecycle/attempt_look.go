package lifecycle

import (
	"slices"
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/blame"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

const (
	// glanceTime is how long a stop waits for the nodes to be seen. It is below receiptTime, for which the task
	// that has failed keeps its srun from returning.
	glanceTime = 2500 * time.Millisecond
	// spreadTime lets a mistake that is the same on all nodes show on all, before one is blamed for being first.
	spreadTime = 2 * time.Second
	// These are the least and the most between two looks at a node that has no pulse, and yet answers. Each is a step.
	firstRecheck, lastRecheck = 10 * time.Second, 10 * time.Minute
)

// look is what an attempt knows of its nodes.
type look struct {
	isUnderWay bool
	// delaysStop means that the attempt's processes are left as they are until the look is over, or takes long.
	delaysStop bool
	// forStep means that it must show whether a dead node is why a step has ended. The script waits for that.
	forStep bool
	// sight is what has been found after the fault that ends the attempt.
	sight *blame.Sight
	// pulseless are the script's nodes that have no pulse, and recheck is the last pause between two looks at those.
	pulseless []string
	recheck   time.Duration
	hasSpare  bool
	// silent are those for which its sruns would wait for ever, and standOut those that a stall has shown.
	silent, standOut []string
}

func (l *look) holdsScript() bool { return l.delaysStop || l.forStep }

func (a *Attempt) lookAround(after time.Duration) {
	if !a.look.isUnderWay {
		a.look.isUnderWay = true
		// Where the attempt ends anyway, a mistake costs only a spare.
		a.do(action.Look{After: after, TrustsPulse: a.stoppedFor != "" && a.look.hasSpare})
	}
}

// lookBeforeStopping sees the other tasks as the failure of that one has left them.
func (a *Attempt) lookBeforeStopping(task *record.Task) {
	var after time.Duration
	if first := blame.FailedFirst(task); first != "" && first == a.past.FailedFirst {
		after = spreadTime
	}
	a.lookAround(after)
	a.look.delaysStop = true
	a.setTimer(action.Glance, after+glanceTime)
}

// stopLooking goes on with a stop that has waited for a look.
func (a *Attempt) stopLooking() {
	if a.look.delaysStop {
		a.halt()
	}
}

// pulseChanged takes those of all the job's nodes that have none.
func (a *Attempt) pulseChanged(pulseless []string) {
	isNew := func(name string) bool { return !slices.Contains(a.look.pulseless, name) }
	if slices.ContainsFunc(pulseless, isNew) {
		a.look.recheck = 0
	}
	a.look.pulseless = pulseless
	a.checkPulseless()
}

// checkPulseless needs more than that for proof, since the step that gives the pulse may be at fault.
func (a *Attempt) checkPulseless() {
	if len(a.look.pulseless) > 0 && a.phase == running {
		a.lookAround(0)
	}
}

// checkNodesAfterStep follows a step that has failed, though none of its tasks has.
func (a *Attempt) checkNodesAfterStep() {
	if a.plan.Restarts() && a.phase == running && a.mayFail() {
		a.look.forStep = true
		a.lookAround(0)
	}
}

func (a *Attempt) looked(e event.Looked) {
	dead := e.Sight.Dead()
	isPulseless := func(name string) bool { return slices.Contains(a.look.pulseless, name) }
	isProven := len(dead.Nodes) > 0 && (a.look.forStep || slices.ContainsFunc(dead.Nodes, isPulseless))
	hasSucceeded := a.phase == ended && a.status.OK() && !a.look.forStep
	a.look.isUnderWay, a.look.forStep = false, false
	switch {
	case a.stoppedFor != "":
		a.stopLooking()
	case isProven && a.mayFail() && !hasSucceeded:
		a.stop(record.DeadNode, news.Noticed{Cause: record.DeadNode, Sequel: news.AttemptStops})
	default:
		if isProven || len(e.Sight.Nodes) == 0 { // only a node that has answered is asked more seldom
			a.look.recheck = 0
		}
		a.recheckLater()
		return
	}
	a.look.sight = &e.Sight
	a.abandon(e.Sight.Nodes.With(survey.NoAnswer))
}

func (a *Attempt) recheckLater() {
	if len(a.look.pulseless) > 0 {
		a.look.recheck = min(max(2*a.look.recheck, firstRecheck), lastRecheck)
		a.setTimer(action.Recheck, a.look.recheck)
	}
}

// abandon keeps a stop from waiting for the nodes that have not answered.
func (a *Attempt) abandon(silent []string) {
	if len(silent) > 0 && a.phase != over {
		a.look.silent = silent
		a.do(action.Abandon{Silent: silent, Daemons: a.phase == clearing})
	}
}

// hasLostNode reports whether a step of the attempt may be kept from ending.
func (a *Attempt) hasLostNode() bool {
	return len(a.look.silent) > 0 || a.look.sight != nil && len(a.look.sight.Dead().Nodes) > 0
}

// blame names the nodes that the attempt's end may be put down to.
func (a *Attempt) blame(cause record.Cause, progressed bool) news.Blame {
	if a.look.sight == nil {
		return a.objection
	}
	return blame.Evidence{
		Sight:             *a.look.sight,
		Cause:             cause,
		Status:            a.failure,
		StandOut:          a.look.standOut,
		FailedFirstBefore: a.past.FailedFirst,
		HasProgressed:     a.past.HasProgressed || progressed,
		MovesAnyway:       !restart.IsInPlace(cause, a.plan.Settings),
	}.Blame()
}
