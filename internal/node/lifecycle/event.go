// Package lifecycle makes every decision of the guards. Batch and Task are pure state machines:
// a state and an event give the next state and what to do. Neither reads a clock or calls anything.
package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/proctree"
	"xbatch/internal/record"
	"xbatch/internal/survey"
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
		Info job.Info
		Err  error
		// Silence is how long the batch guard's log is known not to have grown.
		Silence time.Duration
		// Headway is set if the Ask wanted it.
		Headway *Headway
	}
	// Inspected follows Inspect.
	Inspected struct {
		About      Subject
		Time       job.Time
		Preemption job.Preemption
		Memory     job.Memory
		Exclusion  job.Exclusion
		Err        error
	}
	// Requeued follows Requeue.
	Requeued struct{ Err error }
	// Updated follows Update.
	Updated struct{ Err error }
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
	OOMKilled struct {
		// Count is how many there have been since the last such event.
		Count int
		// Supervisor names a running program that handles such a death, if there is one.
		Supervisor string
		// Gated means that a shell has the gate, and may be about to say which command it was.
		Gated bool
		// LacksGate means that the guard's child is a shell without it. IsUnattended means that only what
		// that has just started is running, so that the victim was most likely its command before.
		LacksGate, IsUnattended bool
	}
	// Triaged says what follows from a kill that was left to Triage.
	Triaged struct {
		Fate  oom.Fate
		Place Place
	}
	// Measured follows Measure.
	Measured struct {
		Memory job.Memory
		Err    error
	}
	// GateReached is a shell asking whether to go on. Place says what it knows of
	// an out-of-memory kill.
	GateReached struct {
		Place Place
		// Reaped is how the command ended that it has just waited for.
		Reaped job.Status
	}
	// Looked follows Look. Each number differs from the last if there has been a sign of life.
	Looked struct {
		// Output stands for the log, or for progress-files if there are any.
		Output uint64
		// NoFiles means that nothing matches progress-files.
		NoFiles bool
		// Activity and Supervisor are those of this node, if Look wanted them.
		Activity   uint64
		Supervisor string
		// AfterKill means that something may be waiting for the victim of a kill.
		AfterKill bool
	}
	// Visited follows Visit.
	Visited struct {
		Purpose survey.Purpose
		Survey  survey.Survey
		Err     error
	}
	// Ordered is xctl checkpoint.
	Ordered struct{ Cause record.Cause }
	// Judged follows Judge. Err says how done-command has failed.
	Judged struct{ Err error }
	// BareKilled counts the kills in steps without a guard.
	BareKilled struct {
		Count      int
		Supervisor string
		// Lost is the srun of a step that is known to have lost a task, and still runs.
		Lost *proctree.ID
	}
	// Traced follows Trace. Failure is the zero event if the record has none.
	Traced struct{ Failure record.Event }
	// Heard is a signal to the listening step.
	Heard struct{}
	// Delivered follows Deliver.
	Delivered struct {
		Told  []string // the programs
		Trap  bool     // the script's own trap was set off
		Steps int      // how many are running
		// Verbs says how each of Told was asked, if that was by a recipe.
		Verbs map[string]string
		// BareSteps means that a step has no guard, and RanksTold that mpirun is among Told.
		BareSteps, RanksTold bool
		// NoResume is set if the arguments of a program show that its save will be in vain.
		NoResume *record.Event
	}
	// Progressed says how the programs and steps of Delivered are doing.
	Progressed struct {
		Ended, Left           int
		StepsEnded, StepsLeft int
		// Worst is the highest status among those that ended, where that can be seen.
		Worst job.Status
		// Excused is a status that has not counted, because a recipe says that it follows a save.
		Excused int
	}
	// CommandEnded follows RunCommand.
	CommandEnded struct{ Err error }
	// StepEnded is srun returning, in a restarted job. Away means that it gave up on the controller.
	StepEnded struct{ Launched, Away bool }
	// StepExposed is the start of a step from which no guard can hold back a grace time's TERM.
	StepExposed struct{}
	// StepTerminated is a step that prints to a pipe, and whose tasks have died of TERM. Its srun has yet to end.
	StepTerminated struct{}
	// ExposedEnded is the end of that many such steps.
	ExposedEnded struct{ Count int }
	// Ended is the end of the script or task.
	Ended struct {
		Status    job.Status
		Leftovers bool
		// Killed means that it has failed for a kill, or has left one unanswered.
		Killed bool
	}
	// Cleared means that no process is left, or only Survivors of KILL. Killed names some of
	// those that the guard had to kill.
	Cleared struct{ Killed, Survivors []string }
	// Overdue names what is left shortly before Slurm's KILL.
	Overdue struct{ Stragglers []string }

	// Probed ends the tries of ready-command.
	Probed struct{ Err error }
	// Died is the end of one of a daemon step's processes. Last means that none is left.
	Died struct {
		Name   string
		Status job.Status
		Last   bool
	}
	// Dismissed tells a daemon step's task to stop.
	Dismissed struct{}
)

func (Started) event()        {}
func (Signalled) event()      {}
func (Answered) event()       {}
func (Inspected) event()      {}
func (Requeued) event()       {}
func (Updated) event()        {}
func (ExposedEnded) event()   {}
func (Relayed) event()        {}
func (Reported) event()       {}
func (Rang) event()           {}
func (OOMKilled) event()      {}
func (GateReached) event()    {}
func (Looked) event()         {}
func (Visited) event()        {}
func (Traced) event()         {}
func (Ordered) event()        {}
func (Judged) event()         {}
func (BareKilled) event()     {}
func (Heard) event()          {}
func (Delivered) event()      {}
func (Progressed) event()     {}
func (CommandEnded) event()   {}
func (StepEnded) event()      {}
func (StepExposed) event()    {}
func (StepTerminated) event() {}
func (Triaged) event()        {}
func (Measured) event()       {}
func (Overdue) event()        {}
func (Ended) event()          {}
func (Cleared) event()        {}
func (Probed) event()         {}
func (Died) event()           {}
func (Dismissed) event()      {}
