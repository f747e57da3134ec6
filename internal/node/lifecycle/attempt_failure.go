package lifecycle

import (
	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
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
	switch {
	case !a.mayFail():
	case a.now.Sub(a.kills.stepLost) < echoTime: // it has most likely given up on the victim
		a.stopForStep()
	default:
		a.failure = job.Status{Code: why.Status.Number()}
		a.stop(record.Failure, why, why.Event().Suspects...)
	}
}

// lateFailure is how a program has failed that had outlived a request to save, if on-failure sees to that.
func (a *Attempt) lateFailure() job.Status {
	if !a.save.IsOutlived() || a.plan.OnFailure != settings.Requeue || a.disturbed {
		return job.Status{}
	}
	return a.save.Failure()
}

// scriptFailed reports whether the script, which has just ended, has failed in a way that on-failure sees to.
func (a *Attempt) scriptFailed() bool {
	switch {
	case a.plan.OnFailure != settings.Requeue || a.status.OK() || !a.mayFail():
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
		a.stoppedFor, a.suspects = record.Failure, []string{a.plan.Job.Node}
		a.say(news.ScriptFailed{Status: a.status, Node: a.plan.Job.Node})
	}
}
