package why

// Outcome is how a job's work stands.
type Outcome uint8

// The outcomes.
const (
	Unfinished Outcome = iota
	Finished
	// Doubtful is a job that has exited 0, though something has gone wrong in it.
	Doubtful
	// Presumed is one that Slurm has forgotten, and that has run without a sign of failure.
	Presumed
	// Unknown is one that Slurm has forgotten, and that may not have run to its end.
	Unknown
	// Live is one that runs or waits, Halted one that halt-after has held, and Stuck one that Slurm has held.
	Live
	Halted
	Stuck
)

// IsDone reports whether the jobs that wait for its success may start.
func (o Outcome) IsDone() bool { return o == Finished || o == Doubtful || o == Presumed }

// Resource is what a job can run out of.
type Resource string

// The resources.
const (
	Memory Resource = "memory"
	Time   Resource = "time"
)
