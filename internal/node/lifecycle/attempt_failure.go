package lifecycle

import (
	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// mayFail reports whether what fails now has done so by itself, and not for a stop or a checkpoint.
func (a *Attempt) mayFail() bool {
	isSaving := a.save.HasReachedAnybody() && !a.save.IsOutlived()
	return a.slurm.intention == letsRun && !a.slurm.inGrace() && !isSaving && !a.isGivenUp()
}

// findFailure takes a task's report, which it sends only if its own on-failure says to stop. The
// task waits for the order to quit, so its srun cannot return meanwhile.
func (a *Attempt) findFailure() {
	if a.mayFail() {
		a.searches++
		a.do(action.FindFailure{})
	}
}

func (a *Attempt) taskFailed(e event.FailureFound) {
	a.searches--
	why := news.StoppedForTask{Task: e.Task, Status: e.Status, Sequel: a.sequel(record.Failure)}
	if why.Status.OK() {
		why.Status = job.Status{Code: 1}
	}
	a.fail(why)
}

// stepFailed has only a status to go by, which any signal from outside may have brought about.
func (a *Attempt) stepFailed(e event.StepFailed) {
	saysUnfinished := a.plan.Checkpoints() && e.Status.Code == wire.ExitSaved
	if a.phase != running || a.disturbed || a.slurm.awaits(forTerm) || saysUnfinished {
		return
	}
	a.steps.failed = &e
	a.stepMayBeCut()
	if !a.slurm.awaits(forStep) {
		a.answerStepFailure()
	}
}

// answerStepFailure comes once it is known whether a grace time is the reason.
func (a *Attempt) answerStepFailure() {
	if e := a.steps.failed; e != nil {
		a.steps.failed = nil
		a.fail(news.StoppedForTask{Launcher: e.Launcher, Status: e.Status, Sequel: a.sequel(record.Failure)})
	}
}

func (a *Attempt) fail(why news.StoppedForTask) {
	switch {
	case !a.mayFail():
	case a.now.Sub(a.kills.stepLost) < echoTime: // it has most likely given up on the victim
		a.stopForStep()
	default:
		a.failure = job.Status{Code: why.Status.Number()}
		a.giveUp(record.Failure, why)
		if a.plan.OnFailure.Repeats() {
			a.lookBeforeStopping(why.Task)
		} else {
			a.halt()
		}
	}
}

// lateFailure is how a program has failed that had outlived a request to save, if on-failure sees to that.
func (a *Attempt) lateFailure() job.Status {
	if !a.save.IsOutlived() || !a.plan.OnFailure.Repeats() || a.disturbed {
		return job.Status{}
	}
	return a.save.Failure()
}

// scriptFailed reports whether the script, which has just ended, has failed in a way that on-failure sees to.
func (a *Attempt) scriptFailed() bool {
	switch {
	case !a.plan.OnFailure.Repeats() || a.status.OK() || !a.mayFail():
		return false
	case a.disturbed || a.slurm.awaits(forTerm):
		return false
	case interrupts(signalOf(a.status)) && !a.steps.lostNode: // it may have called the real srun
		return false
	}
	return a.cause() == "" || !a.lateFailure().OK()
}

// blameScript follows the answer that the job is neither ending nor preempted.
func (a *Attempt) blameScript() {
	if a.cause() == record.Failure && a.stoppedFor == "" {
		a.stoppedFor = record.Failure
		a.say(news.ScriptFailed{Status: a.status, Node: a.plan.Job.Node})
	}
}
