package lifecycle

import (
	"slices"
	"syscall"

	"xbatch/internal/job"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
)

func (b *Batch) gateReached(e GateReached) {
	b.located(e.Place)
	// That is how the real srun ends when its tasks die of TERM. Our own is watched already.
	if e.Reaped == (job.Status{Code: wire.ExitTerminated}) && b.save.asked&(byStep|byTerm) == 0 {
		b.stepMayBeCut()
	}
}

func (b *Batch) consequence(cause record.Cause) string {
	if b.comesBack(cause) {
		return "this attempt stops here"
	}
	return "the job stops here"
}

// stop ends the script and its steps for the cause of e.
func (b *Batch) stop(e record.Event) {
	b.stoppedFor, b.suspects = e.Cause, e.Suspects
	if e.Cause == record.Memory {
		b.do(Say{Event: e}, SignalSteps{wire.Abort})
	} else {
		b.do(Say{Event: e}, SignalSteps{wire.Quit})
	}
	if !b.scriptRuns() {
		return
	}
	if phases.move(&b.phase, stopping); !b.slurm.isEnding() {
		b.do(Teardown{Timeout: ruleFor(e.Cause).stopTime.timeout(b.plan), SpareShells: true, TrapTimeout: patiently.timeout(b.plan)})
	}
}

// GateRaised reports whether shells must ask before each command.
func (b Batch) GateRaised() bool {
	return b.slurm != letsRun || b.stoppedFor != "" || b.launch == lost || b.save.state != noSave ||
		b.asking.any(forTerm|forStep) || b.exposed > 0 || b.cutByGrace
}

// Verdict says what a shell at the gate must do.
func (b Batch) Verdict(a Asker) Verdict {
	mayHold, unsure := a.Position != InTrap && !b.slurm.isEnding(), a.Position == UnknownPosition
	switch {
	case b.stoppedFor != "":
		return Verdict{Status: b.statusFor(b.stoppedFor).Number()}
	case b.launch == lost:
		return Verdict{Status: ruleFor(record.Launch).status}
	case mayHold && b.asking.any(forTerm): // under plain Slurm it would have had the TERM by now
		return Verdict{Hold: true}
	case mayHold && b.asking.any(forStep):
		return Verdict{Hold: true}
	case b.cutByGrace && !a.IsScript && !b.save.busy():
		return Verdict{Status: ruleFor(record.Preemption).status}
	case !a.IsScript: // a checkpoint freezes it, and Slurm's stop sends it TERM
	case unsure && b.save.asked&byTrap != 0:
	case b.save.holds() && !b.slurm.isEnding():
		return Verdict{Hold: mayHold}
	case b.save.cutShort() || b.save.holds():
		return Verdict{Status: ruleFor(b.save.cause).status}
	case b.cutByGrace:
		return Verdict{Status: ruleFor(record.Preemption).status}
	}
	return Verdict{}
}

// StepSignal returns what is sent to those steps for a SignalSteps. Halt would kill at once whatever
// has no guard between itself and Slurm, so TERM takes its place there.
func StepSignal(sig syscall.Signal, steps []*proctree.Process, site job.Site) syscall.Signal {
	if sig == wire.Quit && (site.SignalsAll || slices.ContainsFunc(steps, func(p *proctree.Process) bool { return p.Bare })) {
		return syscall.SIGTERM
	}
	return sig
}
