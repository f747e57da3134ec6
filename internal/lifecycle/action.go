package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/proc"
	"xbatch/internal/record"
)

// Action is something for a guard to do.
type Action interface{ action() }

// Timer names a timer. Setting it again replaces it.
type Timer string

// The timers.
const (
	Clock   Timer = "clock"   // time to ask about the job again
	Again   Timer = "again"   // time to repeat a question that got no answer
	Reports Timer = "reports" // the other guards have had time to answer
	Gate    Timer = "gate"    // the script has had time to stop
	Retell  Timer = "retell"  // time to repeat a report that was lost
	Word    Timer = "word"    // the batch guard has had time to ask for a checkpoint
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
	// Ask queries the job's status.
	Ask struct{}
	// Inspect finds out how the job is preempted or, with Memory, how far that may grow.
	Inspect struct{ Memory bool }
	// Requeue requeues the job, and then makes the Update, if any.
	Requeue struct{ Update string }
	// Update changes a job that has been requeued. Field is Name=value.
	Update struct{ Field string }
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
	// goes to the step's own tasks as Abort.
	Report struct{ Signal syscall.Signal }
	// Deliver sends the checkpoint signal, and freezes the shells above its receivers.
	Deliver struct{}
	// RunCommand runs checkpoint-command.
	RunCommand struct{}
	// Thaw lets frozen shells run again or, with Stop, ends them.
	Thaw struct{ Stop bool }
	// Teardown sends TERM to the topmost programs, and KILL to what is left after Timeout.
	Teardown struct {
		Timeout     time.Duration
		Reach       Reach
		SpareScript bool
	}
	// Clear kills what a script that ended by itself has left. Daemons get Timeout to stop.
	Clear struct{ Timeout time.Duration }
	// Exit ends the guard.
	Exit struct{ Status proc.Status }

	// Probe starts trying ready-command.
	Probe struct{}
	// Release tells the caller of a daemon step how this task's launch went.
	Release struct{ Status proc.Status }
)

func (Launch) action()      {}
func (Say) action()         {}
func (Finish) action()      {}
func (Ask) action()         {}
func (Inspect) action()     {}
func (Requeue) action()     {}
func (Update) action()      {}
func (SetTimer) action()    {}
func (Forward) action()     {}
func (SignalSteps) action() {}
func (Report) action()      {}
func (Deliver) action()     {}
func (RunCommand) action()  {}
func (Thaw) action()        {}
func (Teardown) action()    {}
func (Clear) action()       {}
func (Exit) action()        {}
func (Probe) action()       {}
func (Release) action()     {}
