package lifecycle

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// launch is how the first step of a restarted job has fared.
type launch uint8

const (
	untried launch = iota
	launched
	refused
	lost // the controller stayed away, so the script is stopped
)

// steps is what an attempt knows of its sruns.
type steps struct {
	first launch
	// exposed counts the running steps from which no guard can hold back the TERM of a grace time.
	exposed int
	// cutByGrace means that such a step has ended in the grace time.
	cutByGrace bool
	// failed is one of which that is yet to be found out.
	failed *event.StepFailed
	// lostNode means that Slurm has killed one for that, which explains a status of 137.
	lostNode bool
	// signal is the last from outside that has ended one, which was at signalled.
	signal    syscall.Signal
	signalled time.Time
	// ended is when a step last ended that such a TERM may have reached, and terminated when one died of a TERM.
	ended, terminated time.Time
	// asked is when word last came that their programs were asked to save, which may have been by TERM.
	asked time.Time
}

// wereJustInterrupted is false once the script has gone on for a while, and so has made its peace with that.
func (s steps) wereJustInterrupted(now time.Time) bool {
	return now.Sub(s.signalled) < echoTime && s.signalled.Sub(s.asked) >= echoTime
}

func (a *Attempt) handleStep(e event.Event) {
	switch e := e.(type) {
	case event.StepEnded:
		a.stepEnded(e)
	case event.StepExposed:
		a.steps.exposed++
	case event.ExposedEnded:
		a.steps.exposed -= e.Count
		a.stepMayBeCut()
	case event.StepInterrupted:
		a.stepInterrupted(e)
	case event.StepTerminated:
		// The final TERM can reach the steps first. But the pipeline of a program that was asked to
		// save needs the end of its input.
		if a.phase == running && !a.save.HasBegun() {
			a.do(action.HoldPipes{})
			a.slurm.query(forPipes)
		}
	}
}

func (a *Attempt) stepInterrupted(e event.StepInterrupted) {
	if is(e.Signal, 0, syscall.SIGKILL) {
		a.checkNodesAfterStep()
	}
	switch {
	case e.LostNode:
		a.steps.lostNode = true
	case a.isUnstarted(): // the step is the prelude's
	case e.Signal == syscall.SIGTERM || a.now.Sub(a.kills.stepLost) >= echoTime: // or else it was the kernel's KILL
		a.disturbed = true
		a.steps.signal, a.steps.signalled = e.Signal, a.now
		if e.Signal == syscall.SIGTERM && !a.save.IsBusy() { // otherwise the checkpoint follows that step
			a.stepDiedOfTerm()
		}
	}
}

// stepDiedOfTerm takes a TERM that may have been a grace time's, and that no guard has held back.
func (a *Attempt) stepDiedOfTerm() {
	if !a.save.HasCutShort() {
		a.steps.terminated = a.now
		a.stepMayBeCut()
	}
}

func (a *Attempt) stepEnded(e event.StepEnded) {
	if !e.Launched && !e.Away && a.plan.SpareNodes > 0 { // Slurm lets such a job outlive a node
		a.checkNodesAfterStep()
	}
	switch {
	case is(a.steps.first, launched, lost):
	case e.Launched:
		a.steps.first = launched
	case a.past.Attempt == 1 || !a.mayRequeue(record.Launch):
	case e.Away:
		a.steps.first = lost
		a.say(news.Noticed{Cause: record.Launch, Sequel: news.AttemptStops})
	case !is(a.past.LastCause, record.Launch, record.Failure): // it may be the script's own mistake once more
		a.steps.first = refused
		a.say(news.Noticed{Cause: record.Launch, Sequel: news.GoesOnForNow})
	}
}

// stepMayBeCut holds the script until the controller says whether a grace time has begun.
func (a *Attempt) stepMayBeCut() {
	a.steps.ended = a.now
	switch {
	case a.plan.OnPreempt == settings.Stop || a.isLeaving() || a.slurm.isEnding():
	case a.slurm.inGrace():
		a.blameGrace()
	default:
		a.slurm.query(forStep)
	}
}

// heardAfterStep takes the outcome of that query. After a step that has died of TERM the script goes on
// waiting for a controller that is away, as one that preempts often is, and for a final TERM that is on its way.
func (a *Attempt) heardAfterStep(e event.Answered) {
	isOpen := errors.Is(e.Err, job.ErrAway) || e.Err == nil && !e.Info.Running
	if isOpen && !a.slurm.inGrace() && a.now.Sub(a.steps.terminated) < maxWait {
		a.slurm.later |= forStep
	}
	a.blameGrace()
	a.answerStepFailure()
}

// heardOfGrace catches up on a step at whose end the controller gave no answer.
func (a *Attempt) heardOfGrace() {
	if a.plan.OnPreempt != settings.Stop && !a.steps.ended.Before(a.slurm.grace) {
		a.blameGrace()
	}
}

// blameGrace keeps the script from taking a step that the preemption has ended for a finished one.
func (a *Attempt) blameGrace() {
	if a.slurm.inGrace() && !a.steps.cutByGrace {
		a.steps.cutByGrace = true
		a.say(news.CutByGrace{})
	}
}

// StepSignal returns what is sent to those steps for a SignalSteps. Quit would kill at once whatever
// has no guard between itself and Slurm, so TERM takes its place there.
func StepSignal(sig syscall.Signal, steps []*proctree.Process, site job.Site) syscall.Signal {
	isBare := func(p *proctree.Process) bool { return p.Bare }
	if sig == wire.Quit && (site.SignalsAll || slices.ContainsFunc(steps, isBare)) {
		return syscall.SIGTERM
	}
	return sig
}
