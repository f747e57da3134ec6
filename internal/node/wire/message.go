package wire

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
)

// Message is news for the batch guard from its own node. One field is set.
type Message struct {
	// Signal is a task's report, which would otherwise go through Slurm as that signal.
	Signal syscall.Signal `json:",omitempty"`
	// Checkpoint is the cause that xctl checkpoint gives.
	Checkpoint record.Cause `json:",omitempty"`
	Step       *Step        `json:",omitempty"`
	Usage      *Usage       `json:",omitempty"`
	Placement  *Placement   `json:",omitempty"`
	// StopFile is one that a task has made, and may be killed before it can remove.
	StopFile *record.StopFile `json:",omitempty"`
}

// Reply says that the batch guard has acted on a Message, or else why it has not.
type Reply struct {
	Refusal string `json:",omitempty"`
	// Nodes answer a Placement.
	Nodes []string `json:",omitempty"`
	// Silent are those of the Working nodes that the attempt is being stopped without, if there are any.
	Working, Silent []string `json:",omitempty"`
}

// Placement is what the step of an srun wants of the nodes, in a job with spares.
type Placement struct {
	PID   int
	Nodes int
	// Relative is that of --relative, or nil.
	Relative *int `json:",omitempty"`
	// IsOpen means that the step has left the choice of nodes to Slurm, and does not take them all. Slurm would
	// choose spares too or, when told to exclude those, the same node for every step.
	IsOpen bool
	// Overlaps means that it does not wait for other steps.
	Overlaps bool
}

// Beat is what the batch guard sends each watcher once a second.
type Beat struct {
	Attempt int
	// Dismissed are nodes whose place a spare has taken.
	Dismissed []string `json:",omitempty"`
	// IsLast means that the guard is leaving.
	IsLast bool `json:",omitempty"`
}

// Step says what became of an srun.
type Step struct {
	Outcome Outcome
	// PID and Parent are those by which the srun may be known. A keeper's parent is the one that the script called.
	PID, Parent int
	// Signal is that of Interrupted, if it is known. Slurm sends one too when it takes a node from the job.
	Signal    syscall.Signal `json:",omitempty"`
	LostNodes int            `json:",omitempty"`
	// Status is that of Failed.
	Status job.Status `json:",omitzero"`
}

// Outcome is what can become of an srun.
type Outcome string

// The outcomes.
const (
	Launched Outcome = "launched"
	Refused  Outcome = "refused"
	Away     Outcome = "away"    // it has given up on the controller
	Exposed  Outcome = "exposed" // it runs, and no guard can hold back the TERM of a grace time
	Bare     Outcome = "bare"    // it runs, and its tasks have no guard
	// Unmetered means the same as Bare to a job with summary, whether or not its kills are watched.
	Unmetered Outcome = "unmetered"
	// Terminated means that its tasks have died of TERM, and that it still has its pipe open.
	Terminated Outcome = "terminated"
	// Interrupted means that it has failed for a signal from outside.
	Interrupted Outcome = "interrupted"
	// Failed means that it has done so by itself, and that no task will report that.
	Failed Outcome = "failed"
)

// Usage is what a task on the batch guard's node has used.
type Usage struct {
	CPU    time.Duration
	PeakMB int
}
