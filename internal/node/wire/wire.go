// Package wire is what the parts of one job tell each other: exit statuses, signals, messages and frames.
// All of them are of one build, so none of this is a stored format, apart from the statuses.
package wire

import (
	"syscall"

	"xbatch/internal/job"
)

// The statuses with which a guard ends a script or a task.
const (
	ExitSaved      = 85
	ExitOOM        = 137
	ExitTerminated = 143
	ExitNotReady   = 124
	ExitStalled    = 124
)

// Warning is Slurm's warning to the batch guard, and its "save now" to tasks. Any process ignores it by default.
const Warning = syscall.SIGWINCH

// The signals from a task to the batch guard.
const (
	StepKilled = job.FirstOwn     // it has seen a kill under on-oom=retry
	StepLost   = job.FirstOwn + 1 // it has failed after a kill
	StepHeard  = job.FirstOwn + 2 // it has heard a grace time start
	StepOOM    = job.FirstOwn + 3 // it has seen a kill that must end the job
	StepAsked  = job.FirstOwn + 4 // it has asked a program to save
	StepFailed = job.LastOwn      // it has failed
)

// The signals to tasks, which kill those without a guard. The numbers serve in both directions.
const (
	Abort = StepFailed // end, for a kill
	Quit  = StepHeard  // end, for any other cause
	// Save does what Warning does in a job that checkpoints. A visit sends it, to guards alone.
	Save = StepOOM
)
