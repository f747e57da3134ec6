// Package event lists what a guard can see, and hand to the lifecycle.
package event

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/blame"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/proctree"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

// Event is something that a guard has seen.
type Event interface{ event() }

// What every guard sees.
type (
	// Started is the first event.
	Started struct{}
	// Signalled is a signal to the guard. Everyone means that its whole process group got it.
	Signalled struct {
		Signal   syscall.Signal
		Everyone bool
	}
	// Answered follows Query.
	Answered struct {
		Info job.Info
		Err  error
		// Silence is how long the batch guard's log is known not to have grown.
		Silence time.Duration
		// Headway is set if the Query wanted it.
		Headway *Headway
	}
	// Rang follows SetTimer.
	Rang struct{ Timer action.Timer }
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
		Place news.Place
	}
	// GateReached is a shell asking whether to go on. Place says what it knows of an out-of-memory kill.
	GateReached struct {
		Place news.Place
		// Reaped is how the command ended that it has just waited for.
		Reaped job.Status
	}
	// Delivered follows Deliver.
	Delivered struct {
		Asked []news.Request
		// Trap means that the child's own trap was set off, and Missed that a program could not be asked.
		Trap, Missed bool
		Steps        int // how many are running
		// BareSteps means that a step has no guard, and RanksAsked that mpirun is among Asked.
		BareSteps, RanksAsked bool
		// NoResume is set if the arguments of a program show that its save will be in vain.
		NoResume *news.NoResume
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
	// Ended is the end of the script or task.
	Ended struct {
		Status    job.Status
		Leftovers bool
		// Killed means that it has failed for a kill, or has left one unanswered.
		Killed bool
	}
	// Overdue names what is left shortly before Slurm's KILL.
	Overdue struct{ Stragglers []string }
	// Cleared means that no process is left, or only Survivors of KILL. Killed names some of
	// those that the guard had to kill, and Abandoned the work that the script has not waited for.
	Cleared struct{ Killed, Survivors, Abandoned []string }
)

// Headway is what is known of an attempt's progress.
type Headway struct {
	// Work is for the next attempt to compare itself with.
	Work record.Work
	// Stuck is set if neither this attempt nor the last has got anywhere.
	Stuck *news.NoProgress
	// FilesChanged means that this attempt has changed progress-files.
	FilesChanged bool
	// IsAlike means that it has left its work undone in just the way that the last one did.
	IsAlike bool
}

// Objection is a hook's reason not to run the script on these nodes.
type Objection struct {
	Cause record.Cause
	Blame news.Blame
}

// What the batch guard sees.
type (
	// Prepared follows Prepare. TookTime means that a hook has had work to do.
	Prepared struct {
		TookTime  bool
		Objection *Objection
	}
	// Reviewed follows Review.
	Reviewed struct{ Unfinished bool }
	// Ordered is xctl checkpoint.
	Ordered struct{ Cause record.Cause }
	// Heard is a signal to the listening step.
	Heard struct{}
	// Visited follows Visit.
	Visited struct {
		Purpose survey.Purpose
		Survey  survey.Survey
		Err     error
	}
	// FailureFound follows FindFailure. Task is nil if the record has none.
	FailureFound struct {
		Task   *record.Task
		Status job.Status
	}
	// StepFailed is a failure of which no task's guard tells: that of a Launcher, or of a step that has used
	// up its own restarts.
	StepFailed struct {
		Launcher string
		Status   job.Status
	}
	// Looked follows Look.
	Looked struct{ Sight blame.Sight }
	// PulseChanged names the nodes of a job with spares that have had no pulse for some seconds.
	PulseChanged struct{ Silent []string }
	// StepsShare means that the script has more steps under way than its nodes run side by side.
	StepsShare struct{}
	// Relayed follows SignalSteps, once the controller has taken the signal or been given up on. IsAstray means
	// that a request has got no reply, and may yet be carried out.
	Relayed struct {
		Signal   syscall.Signal
		IsAstray bool
	}
	// CommandEnded follows RunCommand.
	CommandEnded struct{ Err error }
	// BareKilled counts the kills in steps without a guard.
	BareKilled struct {
		Count      int
		Supervisor string
		// Lost is the srun of a step that is known to have lost a task, and still runs.
		Lost *proctree.ID
	}
	// StepEnded is srun returning, in a restarted job. Away means that it gave up on the controller.
	StepEnded struct{ Launched, Away bool }
	// StepExposed is the start of a step from which no guard can hold back a grace time's TERM.
	StepExposed struct{}
	// ExposedEnded is the end of that many such steps.
	ExposedEnded struct{ Count int }
	// StepTerminated is a step that prints to a pipe, and whose tasks have died of TERM. Its srun has yet to end.
	StepTerminated struct{}
	// StepInterrupted is a step that has failed for a signal from outside, which is Signal if that is known.
	StepInterrupted struct {
		Signal syscall.Signal
		// LostNode means that it was Slurm's, for the loss of a node.
		LostNode bool
	}
	// Measured follows Measure.
	Measured struct {
		Memory job.Memory
		Err    error
	}
	// Inspected follows Inspect. The field of its subject is set, or else Err.
	Inspected struct {
		Time       *job.Time
		Preemption *job.Preemption
		Memory     *job.Memory
		Exclusion  *job.Exclusion
		Unhealthy  *[]string
		Err        error
	}
	// Requeued follows Requeue.
	Requeued struct{ Err error }
	// Updated follows Update.
	Updated struct{ Err error }
)

// What a task's guard sees.
type (
	// Reported follows Report. Lost means that the signal has not reached the batch guard.
	Reported struct {
		Signal syscall.Signal
		Lost   bool
	}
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

func (Started) event()         {}
func (Signalled) event()       {}
func (Answered) event()        {}
func (Rang) event()            {}
func (OOMKilled) event()       {}
func (Triaged) event()         {}
func (GateReached) event()     {}
func (Delivered) event()       {}
func (Progressed) event()      {}
func (Ended) event()           {}
func (Overdue) event()         {}
func (Cleared) event()         {}
func (Prepared) event()        {}
func (Reviewed) event()        {}
func (Ordered) event()         {}
func (Heard) event()           {}
func (Visited) event()         {}
func (FailureFound) event()    {}
func (StepFailed) event()      {}
func (Looked) event()          {}
func (PulseChanged) event()    {}
func (StepsShare) event()      {}
func (Relayed) event()         {}
func (CommandEnded) event()    {}
func (BareKilled) event()      {}
func (StepEnded) event()       {}
func (StepExposed) event()     {}
func (ExposedEnded) event()    {}
func (StepTerminated) event()  {}
func (StepInterrupted) event() {}
func (Measured) event()        {}
func (Inspected) event()       {}
func (Requeued) event()        {}
func (Updated) event()         {}
func (Reported) event()        {}
func (Probed) event()          {}
func (Died) event()            {}
func (Dismissed) event()       {}
