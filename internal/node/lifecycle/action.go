package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/proctree"
	"xbatch/internal/record"
	"xbatch/internal/survey"
)

// Action is something for a guard to do.
type Action interface{ action() }

// Timer names a timer. Setting it again replaces it.
type Timer string

// The timers.
const (
	Limit   Timer = "limit"   // the next step towards the time limit is due
	Retry   Timer = "retry"   // time to repeat a question that got no answer
	Reports Timer = "reports" // the other guards have had time to answer
	Locate  Timer = "locate"  // the shells have had time to name a killed command
	Survive Timer = "survive" // a task has outlived its TERM, whose meaning now matters
	Resend  Timer = "resend"  // time to repeat a report that was lost
	Order   Timer = "order"   // the batch guard has had time to ask for a checkpoint
	Watch   Timer = "watch"   // time to look for a sign of life
	Command Timer = "command" // checkpoint-command has had time to fail
	Expiry  Timer = "expiry"  // a warning has passed without consequence
)

// Reach says who has had the TERM that starts a Teardown.
type Reach uint8

// The reaches.
const (
	Nobody Reach = iota
	TopOnly
	Everybody
)

// Subject is what an Inspect is about.
type Subject uint8

// The subjects.
const (
	AboutPreemption Subject = iota
	AboutMemory
	AboutNodes
	AboutTime
)

type (
	// Launch starts the script or task. With Listen, the listening step goes first.
	Launch struct{ Listen bool }
	// Say writes a line to the log and the record. Of the tasks on a node, only one says what
	// has a Topic.
	Say struct {
		Event record.Event
		Topic string
	}
	// Finish is Say, but forbids requeues if the record cannot be written.
	Finish struct{ Event record.Event }
	// Ask queries the job's status and, with Headway, whether this attempt has got anywhere.
	Ask struct{ Headway bool }
	// Judge runs done-command.
	Judge struct{}
	// Forbid keeps the job's own programs from requeuing it.
	Forbid struct{}
	// Inspect finds out what Slurm allows. Suspects are the nodes to do without.
	Inspect struct {
		About    Subject
		Suspects []string
	}
	// Look seeks a sign of life from this node. Its processes matter only if Output is unchanged.
	Look struct{ Output uint64 }
	// Visit puts a request to every node.
	Visit struct{ Request survey.Request }
	// Trace finds in the record the failure that a task has reported.
	Trace struct{}
	// Note offers an event to the record, and writes nothing to the log.
	Note struct{ Event record.Event }
	// Requeue requeues the job.
	Requeue struct{}
	// Update changes a job that has been requeued.
	Update struct{ Updates []job.Update }
	// SetTimer asks for Rang.
	SetTimer struct {
		Timer Timer
		After time.Duration
	}
	// Forward sends a signal to the script or task, or to its whole group.
	Forward struct {
		Signal syscall.Signal
		Group  bool
	}
	// SignalSteps sends a signal to the tasks of the job's steps, if it has any.
	SignalSteps struct{ Signal syscall.Signal }
	// Report sends a signal to the batch guard, once for a node. Without a batch guard, StepOOM
	// goes to the step's own tasks as Abort. With EndsStep they get that in any case.
	Report struct {
		Signal   syscall.Signal
		EndsStep bool
	}
	// Triage has the guard find out whose commands that many kills have hit. With StepLost, a task has
	// failed after one.
	Triage struct {
		Kills                int
		Supervised, StepLost bool
	}
	// EndStep has an srun end its step, unless that is about to end by itself.
	EndStep struct{ Srun proctree.ID }
	// Measure finds out whether a retry could get more memory.
	Measure struct{}
	// HoldPipes keeps the end of the steps from reaching what reads their output.
	HoldPipes struct{}
	// ReleasePipes lets it through.
	ReleasePipes struct{}
	// Deliver sends the checkpoint signal, and freezes the shells above its receivers.
	// With GateHolds the gate keeps the script from its next command instead.
	Deliver struct{ GateHolds bool }
	// RunCommand runs checkpoint-command.
	RunCommand struct{}
	// Thaw lets frozen shells run again or, with Stop, ends them. Steps means that those were asked too.
	Thaw struct{ Stop, Steps bool }
	// Teardown sends TERM to the topmost programs, and KILL to what is left after Timeout.
	Teardown struct {
		Timeout time.Duration
		Reach   Reach
		// BySlurm means that Slurm is ending the job. A child that handles TERM then gets it alone, and the
		// KILL is Slurm's unless stop-timeout is set.
		BySlurm bool
		// SpareShells leaves it to gated shells to stop by themselves, if the script is one.
		SpareShells bool
		// DismissDaemons tells the keepers too, where Slurm may not tell the daemon steps.
		DismissDaemons bool
		// TrapTimeout is how long a spared script may wait for its background commands alone.
		TrapTimeout time.Duration
	}
	// Clear kills what a script that ended by itself has left. Daemons get Timeout to stop.
	Clear struct{ Timeout time.Duration }
	// Exit ends the guard.
	Exit struct{ Status job.Status }

	// Probe starts trying ready-command.
	Probe struct{}
	// Release tells the caller of a daemon step how this task's launch went.
	Release struct{ Status job.Status }
)

func (Launch) action()       {}
func (Say) action()          {}
func (Finish) action()       {}
func (Ask) action()          {}
func (Inspect) action()      {}
func (Look) action()         {}
func (Visit) action()        {}
func (Trace) action()        {}
func (Note) action()         {}
func (Judge) action()        {}
func (Forbid) action()       {}
func (Requeue) action()      {}
func (Update) action()       {}
func (SetTimer) action()     {}
func (Forward) action()      {}
func (SignalSteps) action()  {}
func (Report) action()       {}
func (Deliver) action()      {}
func (RunCommand) action()   {}
func (Thaw) action()         {}
func (Teardown) action()     {}
func (Clear) action()        {}
func (Exit) action()         {}
func (Triage) action()       {}
func (EndStep) action()      {}
func (Measure) action()      {}
func (HoldPipes) action()    {}
func (ReleasePipes) action() {}
func (Probe) action()        {}
func (Release) action()      {}
