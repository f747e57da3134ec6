package save

import (
	"xbatch/internal/job"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
)

// Cause is why the job was last asked to save, or "" if it was not, or if that was an order which came to nothing.
func (c *Checkpoint) Cause() record.Cause {
	if c.state == unsaved && c.isOrdered() {
		return ""
	}
	return c.cause
}

// MustStop reports whether xctl checkpoint has asked for an end, and may have reached somebody.
func (c *Checkpoint) MustStop() bool {
	return c.cause == record.ManualStop && (c.IsUnderWay() || c.HasReachedAnybody())
}

// HasBegun reports whether there is a request at all.
func (c *Checkpoint) HasBegun() bool { return c.state != none }

// IsUnderWay reports whether programs are being asked, or should be saving.
func (c *Checkpoint) IsUnderWay() bool { return c.state == saving || c.waitsForSteps() }

// IsOutlived reports whether those who were asked have gone on for longer than a save may take.
func (c *Checkpoint) IsOutlived() bool { return c.state == outlived }

// MayBeginAgain reports whether a warning of the limit needs a request of its own.
func (c *Checkpoint) MayBeginAgain() bool {
	return c.Cause() == "" || c.state == outlived && !c.HasCutShort()
}

// HasReachedAnybody reports whether work may end for the request.
func (c *Checkpoint) HasReachedAnybody() bool { return c.asked != 0 }

// HasReachedSteps reports whether that of a step may.
func (c *Checkpoint) HasReachedSteps() bool { return c.asked&(byStep|byTerm) != 0 }

// HasSetOffTrap reports whether the script's own trap was set off.
func (c *Checkpoint) HasSetOffTrap() bool { return c.asked&byTrap != 0 }

// HasCutShort reports whether work has ended for the request. A checkpoint-command gives no way to
// tell, so whatever ends after it counts. So does a step after a trap, which may have passed the request on.
func (c *Checkpoint) HasCutShort() bool {
	return c.asked&byCommand != 0 || c.someEnded() || c.HasSetOffTrap() && c.progress.StepsEnded > 0
}

// HasFailed reports whether one who was asked has ended as no program does that has saved.
func (c *Checkpoint) HasFailed() bool {
	worst := c.progress.Worst.Number()
	return c.asked != byTerm && worst != 0 && worst != wire.ExitSaved
}

// Failure is how that one has ended, if the guard has seen it end for the request.
func (c *Checkpoint) Failure() job.Status {
	if c.someEnded() && c.HasFailed() {
		return c.progress.Worst
	}
	return job.Status{}
}

// IsBusy reports whether some who were asked still run.
func (c *Checkpoint) IsBusy() bool {
	return c.progress.Left > 0 || c.HasReachedSteps() && c.progress.StepsLeft > 0
}

// IsOver reports whether all have ended.
func (c *Checkpoint) IsOver() bool { return c.someEnded() && !c.IsBusy() }

// Holds reports whether the script must wait: for a program that is still saving, or to learn
// whether a step that has ended was asked, or whether checkpoint-command fails.
func (c *Checkpoint) Holds() bool {
	stillSaving := (c.HasCutShort() || c.HasSetOffTrap()) && c.IsBusy()
	return stillSaving || c.waitsForSteps() && c.progress.StepsEnded > 0 || c.awaitsCommand
}

func (c *Checkpoint) isOrdered() bool {
	return c.cause == record.Manual || c.cause == record.ManualStop
}

func (c *Checkpoint) waitsForSteps() bool { return c.state == relaying || c.state == awaitingSteps }

func (c *Checkpoint) someEnded() bool {
	return c.progress.Ended > 0 || c.endedUnseen || c.HasReachedSteps() && c.progress.StepsEnded > 0
}
