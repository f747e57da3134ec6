package job

import "time"

// Site is what slurm.conf says, read once for a job.
type Site struct {
	KillWait time.Duration
	// SignalsAll means that Slurm signals every process of a step, not only the top ones.
	SignalsAll bool
	// TracksGroups means that Slurm loses a process which leaves its process group.
	TracksGroups bool
	TestExec     bool
	// KillsStep means that an out-of-memory kill takes the whole step, with its guards.
	KillsStep bool
	// MPI is the default for srun --mpi.
	MPI string
	// PollsMemory means that Slurm itself kills a step that it finds over its memory (OverMemoryKill).
	PollsMemory bool
	// CountsAddresses means that Slurm kills a job for its address space, of which a guard takes over a gigabyte.
	CountsAddresses bool
	// FiltersOptions means that a cli_filter plugin may change options after we have read them.
	// No plan carries this and what follows.
	FiltersOptions bool
	// AppendsLogs is JobFileAppend.
	AppendsLogs bool
	// HidesNodes is PrivateData=nodes.
	HidesNodes bool
}

// StopTime is the longest that programs can be given from TERM to our KILL. Slurm allows five
// seconds whatever KillWait says.
func (s Site) StopTime() time.Duration { return max(s.KillWait, 5*time.Second) - 2*time.Second }
