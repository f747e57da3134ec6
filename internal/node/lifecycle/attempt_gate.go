package lifecycle

import (
	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/wire"
	"xbatch/internal/settings"
)

func (a *Attempt) gateReached(e event.GateReached) {
	a.located(e.Place)
	// That is how the real srun ends when its tasks die of TERM. Our own is watched already.
	if e.Reaped == (job.Status{Code: wire.ExitTerminated}) {
		a.stepDiedOfTerm()
	}
}

func (a *Attempt) gateRaised() bool {
	mayMissGrace := a.slurm.isSilent && a.plan.OnPreempt != settings.Stop
	bySlurm := a.slurm.intention != letsRun || mayMissGrace || a.slurm.awaits(forTerm|forStep)
	bySteps := a.steps.first == lost || a.steps.exposed > 0 || a.steps.cutByGrace
	return bySlurm || bySteps || a.stoppedFor != "" || a.look.holdsScript() || a.save.HasBegun()
}

func (a *Attempt) verdict(shell Shell) Verdict {
	mayHold := shell.Position != InTrap && !a.slurm.isEnding()
	unfinished := Verdict{Status: wire.ExitSaved}
	switch {
	case a.look.holdsScript():
		return Verdict{Hold: true}
	case a.stoppedFor != "":
		return Verdict{Status: a.statusFor(a.stoppedFor).Number()}
	case a.steps.first == lost:
		return unfinished
	case mayHold && a.slurm.awaits(forTerm|forStep): // under plain Slurm it would have had a TERM by now
		return Verdict{Hold: true}
	case a.steps.cutByGrace && !shell.IsScript && !a.save.IsBusy():
		return unfinished
	case !shell.IsScript: // a checkpoint freezes it, and Slurm's stop sends it TERM
	case shell.Position == UnknownPosition && a.save.HasSetOffTrap():
	case a.save.Holds() && !a.slurm.isEnding():
		return Verdict{Hold: mayHold}
	case !a.lateFailure().OK():
		return Verdict{Status: a.lateFailure().Number()}
	case a.save.HasCutShort() || a.save.Holds() || a.steps.cutByGrace:
		return unfinished
	}
	return Verdict{}
}
