package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// terminated finds out what a TERM means. If it is the final one, the steps have it too, and end meanwhile.
func (a *Allocation) terminated(everyone bool) {
	if a.slurm.isEnding() {
		return
	}
	a.do(action.HoldPipes{})
	a.slurm.query(forTerm)
	if everyone {
		a.slurm.query(forGroupTerm)
	}
}

func (a *Allocation) answered(e event.Answered) {
	why := a.slurm.finish()
	a.slurm.isSilent = e.Err != nil
	if e.Headway != nil {
		a.followUp.headway = e.Headway
	}
	// On a node that Slurm has given up on, we may outlive our attempt and see the next one run.
	if e.Info.Restarts > a.past.SlurmsRestarts() && e.Info.Start.After(a.began) {
		e.Info.Running = false
	}
	runs, isGone := e.Err == nil && e.Info.Running, e.Err == nil && !e.Info.Running
	switch {
	case isGone && why.has(forGroupTerm) && a.plan.Site.SignalsAll:
		a.slurmEnds(e, action.Everybody)
	case isGone && (why.has(forTerm) || a.attempt.phase == over):
		a.slurmEnds(e, action.Nobody)
	case isGone && a.slurm.intention == inDoubt && !a.attempt.isLeaving(): // that TERM was the final one
		a.slurmEnds(e, action.TopOnly)
	case why.has(forTerm):
		a.do(action.ReleasePipes{})
		a.attempt.forward(syscall.SIGTERM, why.has(forGroupTerm))
		a.slurm.intention = inDoubt // it may be anyone's TERM, and only the final one may start the clock
	case why.has(forPipes) && !isGone && !a.slurm.awaits(forTerm|forPipes):
		a.do(action.ReleasePipes{})
	}
	if runs {
		a.slurm.intention = letsRun
	}
	if !a.slurm.isEnding() && a.attempt.phase != preparing { // run asks again
		a.learn(e, why)
	}
}

// learn acts on an answer after which the job goes on.
func (a *Allocation) learn(e event.Answered, why reasons) {
	if e.Err == nil && e.Info.InGrace() && !a.slurm.inGrace() {
		a.beginGrace(e.Info, why.has(forWarning))
		a.attempt.heardOfGrace()
	}
	if why.has(forStep) {
		a.attempt.heardAfterStep(e)
	}
	switch {
	case why.has(toDecide):
		if e.Err == nil {
			a.noteLimit(e.Info)
		}
		a.followUp.answered(e.Err)
	case e.Err != nil:
		a.unanswered(why)
	case e.Info.Running:
		a.watchLimit(e.Info)
	default: // its TERM is on the way
		a.followUp.answers.Runs = false
		if a.slurm.awaits(forStep) { // or it is lost
			a.setTimer(action.Retry, queryAgainTime)
		}
	}
}

// beginGrace acts on a preemption. byWarning means that Slurm sent our --signal in place of its
// TERM to the steps, as it does with send_user_signal.
func (a *Allocation) beginGrace(info job.Info, byWarning bool) {
	a.slurm.grace = info.Preempted
	a.say(a.preempted(info))
	switch {
	case a.attempt.isGivenUp():
	case a.plan.OnPreempt == settings.Checkpoint:
		a.attempt.checkpoint(record.Preemption)
	case a.plan.OnPreempt == settings.Stop && byWarning:
		a.do(action.SignalSteps{Signal: syscall.SIGTERM})
	}
}

// slurmEnds begins the end that Slurm has ordered.
func (a *Allocation) slurmEnds(e event.Answered, reach action.Reach) {
	a.slurm.intention, a.slurm.next, a.slurm.later = ending, 0, 0
	if e.Info.Restarts > a.past.SlurmsRestarts() {
		a.slurm.intention = returning
	}
	cause, save := SlurmsCause(e.Info, a.past.SlurmsRestarts(), a.slurm.grace), a.attempt.save
	byItself := cause == record.Requeue && save.IsUnderWay() // Lightning does that when it is asked to save
	switch {
	case a.slurm.intention == returning && a.followUp.requeue.state != unordered:
	case byItself && save.MustStop():
		stopped := job.Status{Code: wire.ExitSaved}
		finished := news.Finished{Cause: record.ManualStop, Status: stopped, Finality: news.WasToStop}
		a.do(action.Finish{News: finished}, action.Cancel{})
	case byItself && save.Cause() == record.Timeout && a.plan.OnTimeout == settings.Requeue:
		// It counts as ours, or nothing would bound it.
		a.say(news.RequeuedItself{Tally: a.attempt.facts(record.Timeout).Tally(), Course: a.followUp.course()})
	default:
		a.say(news.Ending{Cause: cause, Silence: e.Silence})
	}
	a.attempt.yieldToSlurm(reach)
}

// SlurmsCause says why Slurm is ending a job that it had restarted that many times. Its grace time began then,
// if it had one.
func SlurmsCause(info job.Info, restarts int, grace time.Time) record.Cause {
	requeued := info.Restarts > restarts
	switch {
	case info.TimedOut:
		return record.Timeout
	case !info.Preempted.IsZero() && (requeued || !info.Preempted.Equal(grace)): // only the grace's end resets it
		return record.Preemption
	case requeued:
		return record.Requeue
	}
	return record.Cancel
}
