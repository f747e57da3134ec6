// Package lifecycle makes every decision of the guards. Batch and Task are pure state machines:
// a state and an event give the next state and what to do. Neither reads a clock or calls anything.
package lifecycle

import (
	"syscall"

	"xbatch/internal/proc"
	"xbatch/internal/slurm"
)

// The signals by which the guards of one job reach each other through Slurm.
const (
	// Warning is Slurm's warning to the batch guard, and its "save now" to tasks. Any process
	// ignores it by default.
	Warning = syscall.SIGWINCH
	// These go from a task to the batch guard: it heard a grace time start, saw a kill, or has
	// told a program to save.
	StepHeard = proc.FirstOwn
	StepOOM   = proc.FirstOwn + 1
	StepTold  = proc.FirstOwn + 2
	// Abort ends the tasks of a job that ran out of memory. It kills those without a guard.
	Abort = proc.LastOwn
)

// Event is something that a guard has seen.
type Event interface{ event() }

type (
	// Started is the first event.
	Started struct{}
	// Signalled is a signal to the guard. Everyone means that its whole process group got it.
	Signalled struct {
		Signal   syscall.Signal
		Everyone bool
	}
	// Answered follows Ask.
	Answered struct {
		Status slurm.Status
		Err    error
	}
	// Inspected follows Inspect.
	Inspected struct {
		Preemption slurm.Preemption
		Memory     slurm.Memory
		Err        error
	}
	// Requeued follows Requeue.
	Requeued struct{ Err error }
	// Relayed follows SignalSteps, once the controller has taken the signal or been given up on.
	Relayed struct{ Signal syscall.Signal }
	// Reported follows Report. Lost means that the signal has not reached the batch guard.
	Reported struct {
		Signal syscall.Signal
		Lost   bool
	}
	// Rang follows SetTimer.
	Rang struct{ Timer Timer }
	// OOMKilled is a kill in the guard's own cgroup.
	OOMKilled struct{}
	// GateReached is the script's prelude asking whether to go on. Place says what it knows of
	// an out-of-memory kill.
	GateReached struct{ Place Place }
	// Ungated means that the prelude's trap has given way to the script. It gives no action.
	Ungated struct{}
	// Heard is a signal to the listening step.
	Heard struct{}
	// Delivered follows Deliver.
	Delivered struct {
		Told  []string // the programs
		Trap  bool     // the script's own trap was set off
		Steps bool     // steps are running
	}
	// Progressed says how the programs and steps of Delivered are doing.
	Progressed struct {
		Ended, Left           int
		StepsEnded, StepsLeft int
		// Worst is the highest status among those that ended, where that can be seen.
		Worst proc.Status
	}
	// CommandFailed follows RunCommand.
	CommandFailed struct{ Err error }
	// StepEnded is srun returning, in a restarted job. Away means that it gave up on the controller.
	StepEnded struct{ Launched, Away bool }
	// StepExposed is the start of a step from which no guard can hold back a grace time's TERM.
	StepExposed struct{}
	// Interrupted follows a Teardown that told a program in the script's foreground.
	// Trap means that the script has a trap for TERM.
	Interrupted struct{ Trap bool }
	// Ended is the end of the script or task.
	Ended struct {
		Status    proc.Status
		Leftovers bool
	}
	// Drained follows a Teardown that spared the script, once the rest is gone.
	Drained struct{}
	// Cleared means that no process is left, or only Survivors of KILL. Killed names some of
	// those that the guard had to kill.
	Cleared struct{ Killed, Survivors []string }

	// Probed ends the tries of ready-command.
	Probed struct{ Err error }
	// Died is the end of one of a daemon step's processes. Last means that none is left.
	Died struct {
		Name   string
		Status proc.Status
		Last   bool
	}
	// Dismissed tells a daemon step's task to stop.
	Dismissed struct{}
)

// Place is a line of the script.
type Place struct {
	Line int // 0 if unknown
	Text string
	// Killed means that the line's own command was killed, rather than something before its end.
	Killed bool
}

func (Started) event()       {}
func (Signalled) event()     {}
func (Answered) event()      {}
func (Inspected) event()     {}
func (Requeued) event()      {}
func (Relayed) event()       {}
func (Reported) event()      {}
func (Rang) event()          {}
func (OOMKilled) event()     {}
func (GateReached) event()   {}
func (Ungated) event()       {}
func (Heard) event()         {}
func (Delivered) event()     {}
func (Progressed) event()    {}
func (CommandFailed) event() {}
func (StepEnded) event()     {}
func (StepExposed) event()   {}
func (Interrupted) event()   {}
func (Ended) event()         {}
func (Drained) event()       {}
func (Cleared) event()       {}
func (Probed) event()        {}
func (Died) event()          {}
func (Dismissed) event()     {}
