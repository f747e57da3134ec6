// Package action lists what the lifecycle can have a guard do.
package action

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/proctree"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

// Action is something for a guard to do.
type Action interface{ action() }

// List gathers the actions that follow from one event.
type List struct{ actions []Action }

// Do adds actions.
func (l *List) Do(actions ...Action) { l.actions = append(l.actions, actions...) }

// Say adds a line for the log and the record.
func (l *List) Say(n news.News) { l.Do(Say{News: n}) }

// Take returns the actions, and empties the list.
func (l *List) Take() []Action {
	actions := l.actions
	l.actions = nil
	return actions
}

// Timer names a timer. Setting it again replaces it.
type Timer string

// The timers.
const (
	Limit   Timer = "limit"   // the next step towards the time limit is due
	Retry   Timer = "retry"   // time to repeat a query that got no answer
	Reports Timer = "reports" // the other guards have had time to answer
	Locate  Timer = "locate"  // the shells have had time to name a killed command
	Survive Timer = "survive" // a task has outlived its TERM, whose meaning now matters
	Resend  Timer = "resend"  // time to repeat a report that was lost
	Order   Timer = "order"   // the batch guard has had time to ask for a checkpoint
	Watch   Timer = "watch"   // time to seek a sign of life
	Command Timer = "command" // checkpoint-command has had time to fail
	Glance  Timer = "glance"  // the nodes have had time to be seen as they were at a failure
	Recheck Timer = "recheck" // time to look again at nodes that have no pulse
	Expiry  Timer = "expiry"  // a request to save has passed without consequence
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
	AboutHealth
)

// What every guard does.
type (
	// Launch starts the script or task. With Listen, the listening step goes first.
	Launch struct{ Listen bool }
	// Say writes a line to the log and the record. Of the tasks on a node, only one says what has a Topic.
	Say struct {
		News  news.News
		Topic string
	}
	// Note offers news to the record, and writes nothing to the log.
	Note struct{ News news.News }
	// Query asks the controller about the job. With Headway it also finds out whether the attempt has got anywhere.
	// IsUndone means that done-command has failed after a script that has exited 0.
	Query struct{ Headway, IsUndone bool }
	// SetTimer asks for Rang.
	SetTimer struct {
		Timer Timer
		After time.Duration
	}
	// Forward sends a signal to the script or task, or to its whole group.
	Forward struct {
		Signal syscall.Signal
		Group  bool
		// SparesRelay has a TERM go past a launcher that would die of it with the output of its program.
		SparesRelay bool
		// OnceCaught holds the signal back until the child has a trap or a handler for it.
		OnceCaught bool
	}
	// Triage has the guard find out whose commands that many kills have hit. With StepLost, a task has
	// failed after one.
	Triage struct {
		Kills                int
		Supervised, StepLost bool
	}
	// Deliver asks programs to save, and freezes the shells above them. With GateHolds the gate keeps
	// the script from its next command instead.
	Deliver struct{ GateHolds bool }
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
	// Exit ends the guard.
	Exit struct{ Status job.Status }
)

// What the batch guard does.
type (
	// Prepare runs the hooks that come before the script, or with OnlyChecks those that change nothing.
	// With Clears, what an earlier attempt in this allocation has left is seen to first.
	Prepare struct{ OnlyChecks, Clears bool }
	// Renew forgets the last attempt, with its timers and all that it still awaits, and names the next.
	Renew struct {
		Past record.Past
		// Working are the nodes that the script gets, in a job with spares. Dismissed are those that it has had.
		Working, Dismissed []string
		// IsCrowded makes its steps overlap those that a dead node keeps from ending.
		IsCrowded bool
	}
	// Look finds out how the script's nodes are, once After has passed. With TrustsPulse, a node whose pulse
	// has just stopped counts as silent, without the seconds that Slurm takes to give up on it.
	Look struct {
		After       time.Duration
		TrustsPulse bool
	}
	// Abandon ends the sruns that wait for Silent nodes, once their tasks have ended on all others. Those of
	// daemon steps are left unless Daemons is set.
	Abandon struct {
		Silent  []string
		Daemons bool
	}
	// Appraise notes how far a script that has stalled has got, for the Review that follows its stop.
	Appraise struct{}
	// Review runs the hooks that follow a script which has exited 0, or has been stopped for a stall.
	Review struct{ AfterStall bool }
	// Refuse answers xctl checkpoint.
	Refuse struct{ Reason news.Refusal }
	// Visit puts a request to every node.
	Visit struct{ Request survey.Request }
	// FindFailure finds in the record the failure that a task has reported.
	FindFailure struct{}
	// SignalSteps sends a signal to the tasks of the job's steps, if it has any.
	SignalSteps struct{ Signal syscall.Signal }
	// EndStep has an srun end its step, unless that is about to end by itself.
	EndStep struct{ Srun proctree.ID }
	// HoldPipes keeps the end of the steps from reaching what reads their output.
	HoldPipes struct{}
	// ReleasePipes lets it through.
	ReleasePipes struct{}
	// RunCommand runs checkpoint-command.
	RunCommand struct{}
	// Clear kills what a script that ended by itself has left. Daemons get Timeout to stop. With
	// NamesWork, the event names the background commands that are killed.
	Clear struct {
		Timeout   time.Duration
		NamesWork bool
	}
	// Measure finds out whether a retry could get more memory.
	Measure struct{}
	// Inspect finds out what Slurm allows. Suspects are the nodes to do without.
	Inspect struct {
		About    Subject
		Suspects []string
	}
	// Requeue requeues the job.
	Requeue struct{}
	// Update changes a job that has been requeued.
	Update struct{ Updates []job.Update }
	// Cancel takes one out of the queue.
	Cancel struct{}
	// Forbid keeps the job's own programs from requeuing it.
	Forbid struct{}
	// Finish is Say, but forbids requeues if the record cannot be written.
	Finish struct{ News news.Finished }
)

// What a task's guard does.
type (
	// Report sends a signal to the batch guard, once for a node. Without a batch guard, StepOOM
	// goes to the step's own tasks as Abort. With EndsStep they get that in any case.
	Report struct {
		Signal   syscall.Signal
		EndsStep bool
	}
	// Excuse tells a batch guard on this node that the task has failed for a signal from outside.
	Excuse struct{ Signal syscall.Signal }
	// Probe starts trying ready-command.
	Probe struct{}
	// Release tells the caller of a daemon step how this task's launch went.
	Release struct{ Status job.Status }
)

func (Launch) action()       {}
func (Say) action()          {}
func (Note) action()         {}
func (Query) action()        {}
func (SetTimer) action()     {}
func (Forward) action()      {}
func (Triage) action()       {}
func (Deliver) action()      {}
func (Thaw) action()         {}
func (Teardown) action()     {}
func (Exit) action()         {}
func (Prepare) action()      {}
func (Renew) action()        {}
func (Look) action()         {}
func (Abandon) action()      {}
func (Review) action()       {}
func (Appraise) action()     {}
func (Refuse) action()       {}
func (Visit) action()        {}
func (FindFailure) action()  {}
func (SignalSteps) action()  {}
func (EndStep) action()      {}
func (HoldPipes) action()    {}
func (ReleasePipes) action() {}
func (RunCommand) action()   {}
func (Clear) action()        {}
func (Measure) action()      {}
func (Inspect) action()      {}
func (Requeue) action()      {}
func (Update) action()       {}
func (Cancel) action()       {}
func (Forbid) action()       {}
func (Finish) action()       {}
func (Report) action()       {}
func (Excuse) action()       {}
func (Probe) action()        {}
func (Release) action()      {}
