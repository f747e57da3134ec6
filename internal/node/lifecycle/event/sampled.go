package event

import (
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/survey"
)

// Sampled follows Sample. Each number differs from the last if there has been a sign of life.
type Sampled struct {
	IsBaseline bool
	// Output stands for the log, or for progress-files if the job says what progress is. It is 0 if those
	// cannot be read.
	Output uint64
	// NoFiles means that nothing matches progress-files.
	NoFiles bool
	// Lines is set if there is a progress-pattern.
	Lines Lines
	// SharesLog means that a monitor or a daemon can write to the log. Printed stands for what all others have.
	SharesLog bool
	Printed   uint64
	// Activity, Toil, HasWritten and Supervisor are those of this node, if its processes have mattered.
	Activity   uint64
	Toil       survey.Toil
	HasWritten bool
	Supervisor string
	// AfterKill means that something may be waiting for the victim of a kill.
	AfterKill bool
	// StepRuns means that the job may have work on other nodes.
	StepRuns bool
}

// Lines is what progress-pattern has found in a stretch of the log.
type Lines struct {
	From, To action.LogPlace
	Matched  bool
	// Err says why some were not tried.
	Err error
}

func (Sampled) event() {}
