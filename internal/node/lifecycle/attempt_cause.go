package lifecycle

import (
	"cmp"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
)

// isUnfinished reports whether the script has stopped for a checkpoint, ours or its own.
func (a *Attempt) isUnfinished() bool {
	saysSo := a.plan.Checkpoints() && a.status == job.Status{Code: wire.ExitSaved}
	return saysSo || a.review == foundUnfinished || a.steps.cutByGrace || a.save.HasCutShort() || a.save.HasSetOffTrap()
}

// cause is why the attempt counts as unfinished, or "" if the script has run its course.
func (a *Attempt) cause() record.Cause {
	switch {
	case a.review == foundFinishedAnyway:
		return ""
	case a.stoppedFor != "":
		return a.stoppedFor
	case a.steps.first == lost || a.steps.first == refused && !a.status.OK():
		return record.Launch
	case !a.failure.OK() && !a.slurm.inGrace(): // otherwise a preemption has killed its steps
		return record.Failure
	case !a.isUnfinished():
		return ""
	case a.slurm.inGrace() && !a.save.MustStop():
		return record.Preemption
	}
	return cmp.Or(a.save.Cause(), record.Requested)
}

func (a *Attempt) statusFor(cause record.Cause) job.Status {
	status := restart.RuleFor(cause).Status
	if status == restart.OwnStatus {
		return a.failure
	}
	return job.Status{Code: status}
}

// isInterrupted reports whether a signal from outside, and not the cause, may be what has ended the script.
func (a *Attempt) isInterrupted(cause record.Cause) bool {
	switch {
	case a.slurm.inGrace(): // its TERM was Slurm's
		return false
	case a.isCalledOff && cause.Budget() == record.FailureBudget:
		return true
	case a.isUnstarted():
		return a.interruptedBy != 0 || a.slurm.intention == inDoubt
	case a.save.IsOutlived() && cause == a.save.Cause() && a.phase == over: // the request is long past
		return a.interruptedBy != 0
	case cause == record.Launch || cause == record.Requested && a.review == foundUnfinished:
		return a.interruptedBy != 0
	case cause == record.Memory && a.kills.wasOutlived:
		return a.status.Number() != wire.ExitOOM && a.interruptedBy.Has(signalOf(a.status))
	}
	return false
}

// facts are those of the attempt, were it to end for that cause.
func (a *Attempt) facts(cause record.Cause) restart.Facts {
	return restart.Facts{
		Plan:         a.plan,
		Past:         a.past,
		Cause:        cause,
		Succeeded:    cause == "" && a.status.OK(),
		Unstarted:    a.isUnstarted(),
		Interrupted:  a.isInterrupted(cause),
		InGrace:      a.slurm.inGrace(),
		MemoryOption: a.kills.memory.Option,
	}
}

func (a *Attempt) mayRequeue(cause record.Cause) bool { return a.facts(cause).Obstacle() == nil }
