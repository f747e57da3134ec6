package event

// Sampled follows Sample. Each number differs from the last if there has been a sign of life.
type Sampled struct {
	// Output stands for the log, or for progress-files if there are any.
	Output uint64
	// NoFiles means that nothing matches progress-files.
	NoFiles bool
	// Activity and Supervisor are those of this node, if Sample wanted them.
	Activity   uint64
	Supervisor string
	// AfterKill means that something may be waiting for the victim of a kill.
	AfterKill bool
	// StepRuns means that the job may have work on other nodes.
	StepRuns bool
}

func (Sampled) event() {}
