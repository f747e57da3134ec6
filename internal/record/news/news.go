// Package news has a type for each thing that a guard can have to tell, and all the words in which
// it does. A record stores them as events, whose text nothing reads back. It does no I/O.
package news

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
	"xbatch/internal/usage"
)

// News is something to tell.
type News interface{ Event() record.Event }

// Relayed is news that a guard on another node has put into words.
type Relayed record.Event

// Sequel is what follows from a fault.
type Sequel uint8

// The sequels.
const (
	Untold Sequel = iota // the line is for the record alone
	JobStops
	AttemptStops
	StepStops
	ShellStops
	ShellStopsLater // once it has waited for its background commands
	JobWasEnding
	StepWasEnding
	GoesOn
	GoesOnForNow
	LeftToSupervisor
	LeftToTest
	LeftToCopy // out of scratch
	WouldStop
	WouldStopIfUnhandled
)

// The start and end of an attempt. Here and below, Node is set by the guards of tasks alone.
type (
	// Restarted opens an attempt after the first.
	Restarted struct{ Past record.Past }
	// Noticed is a cause of which there is no more to say. Its kind has the cause's name.
	Noticed struct {
		Cause  record.Cause
		Sequel Sequel
	}
	// Ending is Slurm's end of a job, whose log has been silent that long.
	Ending struct {
		Cause   record.Cause
		Silence time.Duration
	}
	// TermPassedOn is all that an observer does about a TERM.
	TermPassedOn struct{}
	// Stragglers are left to Slurm's KILL.
	Stragglers Processes
	// KilledLate are those that the guard has killed at stop-timeout.
	KilledLate Processes
	// Survivors have outlived KILL.
	Survivors Processes
	// Ended is the last of an attempt. It has a Cause if Slurm has ended it, and Usage under summary.
	Ended struct {
		Status     job.Status
		Cause      record.Cause
		Deadline   time.Time
		Allocation record.Allocation
		Usage      *usage.Usage
		IsFirst    bool
	}
	// Unfinished is for the record of an attempt without success. It has a Cause if it has not failed by itself.
	Unfinished struct {
		Status      job.Status
		Cause       record.Cause
		CommandLine *record.CommandLine
		Logs        []string
		Allocation  record.Allocation
		Memory      Memory
		Lasted      time.Duration
	}
	// Halted is the hold of some tasks of an array, after a row of them has failed.
	Halted struct {
		Array     string
		Row, Held job.Tasks
	}
	// LeftRunning are background programs that were killed at the script's end.
	LeftRunning struct{ Names []string }
	// FoundDone means that done-command has held after a stall.
	FoundDone struct{ Doubt Doubt }
	// Peak is the most memory that a task has seen in use on its node.
	Peak struct{ MB int }
)

// Doubt is why the work of a script that has stalled may be unfinished, though done-command holds.
type Doubt uint8

// The doubts.
const (
	NoDoubt Doubt = iota
	HeldBefore
	CommandsLeft
	StillOpen
)

// Processes are some that run on one node.
type Processes struct {
	Names []string
	Node  string
}

// Memory is what a job or step may use on one node.
type Memory struct {
	Limit job.Megabytes // of the cgroup, or 0 if unknown
	// Option and Request are how it was requested, such as --mem-per-cpu and 200.
	Option  string
	Request job.Megabytes
}

// Place is a line of a script.
type Place struct {
	File string // "" for the job's own script
	Line int    // 0 if unknown
	Text string
	// Killed means that the line's own command was killed, rather than something before its end.
	Killed bool
}

// Victim says what is known of whom an out-of-memory kill has hit.
type Victim uint8

// The victims.
const (
	AtPlace Victim = iota
	InSomeStep
	InThisStep
	ManyInARow
	AwaitedInVain // what is left has long done nothing
)

// Faults.
type (
	// OutOfMemory is a kill by the kernel.
	OutOfMemory struct {
		Memory Memory
		Victim Victim
		Place  Place
		Node   string
		Sequel Sequel
		// Supervisor is for LeftToSupervisor, and Row for ManyInARow.
		Supervisor string
		Row        int
		// IsCause means that the attempt ends for it, and IsLast that no more kills are logged.
		IsCause, IsLast bool
		// OfStep means that the limit may have been the step's own.
		OfStep bool
	}
	// TaskFailed is a task's own word of its failure. With IsCause it calls for the attempt's end.
	TaskFailed struct {
		Status  job.Status
		Node    string
		Rank    int
		Sequel  Sequel
		IsCause bool
	}
	// StoppedForTask is the batch guard's answer to that. Task is nil if the record does not say which, or if
	// all that has been seen is the end of a Launcher, such as mpirun.
	StoppedForTask struct {
		Task     *record.Task
		Launcher string
		Status   job.Status
		Sequel   Sequel
	}
	// ScriptFailed ends an attempt on its first node.
	ScriptFailed struct {
		Status job.Status
		Node   string
	}
	// Unhealthy are the nodes on which health-command has failed.
	Unhealthy struct {
		Nodes      survey.Survey
		IsObserved bool
	}
	// NoVerdict are those on which it has not run, since it would not have seen all of the job's GPUs.
	NoVerdict struct{ Nodes []string }
	// NotDone is what done-command has said.
	NotDone struct{ Err error }
	// DaemonEnded is the end of a process that was meant to stay.
	DaemonEnded struct {
		Name, Node string
		Status     job.Status
	}
	// DaemonNotReady follows Err from ready-command, or else the end of the last process, which may have a Name.
	DaemonNotReady struct {
		Err        error
		Name, Node string
		Status     job.Status
	}
	moreFailures struct{ cause record.Cause }
)

// Request is how one program was asked to save: with a signal, or else with the stop file of its recipe.
type Request struct {
	Name   string
	Signal syscall.Signal
	Recipe *settings.Recipe
}

// Trap says whose trap a request to save has set off.
type Trap uint8

// The traps.
const (
	NoTrap Trap = iota
	ScriptsTrap
	TasksTrap
)

// Evidence is all that a guard can see of a save.
type Evidence uint8

// The kinds of evidence.
const (
	ScriptSaysUnfinished Evidence = iota
	CutByTerm
	SaversEnded
	SaverFailed
)

// Afterwards is what becomes of a job that has ended for a checkpoint.
type Afterwards uint8

// What may come afterwards.
const (
	EndsUnfinished Afterwards = iota
	Resumes
	SlurmRequeues
	SlurmCancels
)

// Checkpoints.
type (
	// Preempted is the start of a grace time, which ends after Left if that is known.
	Preempted struct {
		Left *time.Duration
		Node string
	}
	// CutByGrace is a step that has ended after the TERM of a grace time.
	CutByGrace struct{}
	// LimitNear says how far the time limit is away.
	LimitNear struct{ Left time.Duration }
	// LimitExtended withdraws that.
	LimitExtended struct{}
	// Ordered is xctl checkpoint.
	Ordered struct{ Cause record.Cause }
	// CommandRuns is the start of checkpoint-command.
	CommandRuns struct {
		Cause   record.Cause
		Command string
	}
	// CommandFailed is its failure.
	CommandFailed struct{ Err error }
	// Asked are those who were asked to save. A trap was set off by Signal.
	Asked struct {
		Cause    record.Cause
		Requests []Request
		Trap     Trap
		Signal   syscall.Signal
		Node     string
	}
	// NoResume is a program whose save will be in vain. Command stands for its arguments and directory.
	NoResume struct {
		Recipe  settings.Recipe
		Command string
	}
	// StopFileMade asks a program to save.
	StopFileMade struct{ File record.StopFile }
	// StopFileFailed has asked nobody.
	StopFileFailed struct {
		Recipe string
		Err    error
	}
	// NobodyAsked is a checkpoint that has reached nobody.
	NobodyAsked struct {
		Cause  record.Cause
		Signal syscall.Signal
		// ByName means that checkpoint-process was to choose, and WasTried that a way to ask has failed.
		ByName, WasTried bool
		// ComesBack means that the job will be requeued just before its limit.
		ComesBack bool
	}
	// AskedLate takes that back.
	AskedLate struct {
		Cause  record.Cause
		Signal syscall.Signal
	}
	// ReportLost is a task that cannot tell the batch guard of its save.
	ReportLost struct{ Node string }
	// SaveEnded says what is known of a checkpoint, and what follows.
	SaveEnded struct {
		Cause      record.Cause
		Evidence   Evidence
		Worst      job.Status
		Afterwards Afterwards
	}
)

// Tally counts a requeue against the bound that it will meet first. It is zero for one that does not count.
type Tally struct{ Number, Most int }

// Finality is why a further attempt must not run the script.
type Finality uint8

// The kinds of finality.
const (
	EndedInGrace Finality = iota
	PreemptedEarlier
	CannotBeChanged
	WasToStop
)

// What follows an attempt.
type (
	// Requeuing is the guard's own requeue.
	Requeuing struct {
		Cause   record.Cause
		Tally   Tally
		Updates []job.Update
		Work    *record.Work
		Course  record.Course
	}
	// RequeuedItself is a job that has done so when it was asked to save.
	RequeuedItself struct {
		Tally  Tally
		Course record.Course
	}
	// NotExcluded are suspects that the next attempt may get again.
	NotExcluded struct{ Obstacle NodesNeeded }
	// ExclusionRefused comes to the same.
	ExclusionRefused struct{ Err error }
	// UpdateRefused is a change without which the next attempt would end as this one has.
	UpdateRefused struct {
		Cause record.Cause
		Err   error
	}
	// GaveUp forgoes a requeue.
	GaveUp struct {
		Cause    record.Cause
		Obstacle Obstacle
		// InPlace means that it was a restart that was wanted.
		InPlace bool
	}
	// Stays leaves a preempted job to Slurm.
	Stays struct{ Obstacle Obstacle }
	// RunsAnyway starts a script to which a check has objected, or could not be made.
	RunsAnyway struct{ Obstacle Obstacle }
	// Finished makes a further attempt exit at once.
	Finished struct {
		Cause    record.Cause
		Status   job.Status
		Finality Finality
	}
)

// Obstacle is what keeps the guard from doing more for a job.
type Obstacle interface{ words() string }

// The obstacles.
type (
	// NoRequeue is sbatch's option.
	NoRequeue struct{}
	// Interrupted is a signal from outside.
	Interrupted struct{}
	// Reached is a count that a setting bounds.
	Reached struct {
		Bound record.Bound
		Count int
	}
	// OftenBrief is the bound on restarts that follow each other at once.
	OftenBrief struct{ Count int }
	// OftenUnhealthy is the bound on requeues for health-command.
	OftenUnhealthy struct{ Count int }
	// NoProgress is shown by unchanged Files, by NoResume, or else by the same output.
	NoProgress struct {
		Files    bool
		NoResume *record.Event
		// EndedAlike means that both have ended early, with the work not done.
		EndedAlike bool
	}
	// NoMoreMemory is the work of Bound, or else of Limiter.
	NoMoreMemory struct {
		Has     job.Megabytes
		Bound   record.Bound
		Limiter job.Limiter
	}
	// NoMoreTime is the same for the time limit.
	NoMoreTime struct {
		Has     time.Duration
		Bound   record.Bound
		Limiter job.Limiter
	}
	// NodesNeeded are suspects that the job cannot do without.
	NodesNeeded struct {
		Nodes  []string
		Reason string
	}
	// Unanswered is a question to Slurm that has failed.
	Unanswered struct{ Err error }
	// Refused is a requeue that has.
	Refused struct{ Err error }
	// CheckFailed is a health-command that could not be run.
	CheckFailed struct{ Err error }
	// CheckMissing is one that no node has.
	CheckMissing struct{}
)

// Chore is something that a guard does on the side.
type Chore uint8

// The chores.
const (
	SignalSteps Chore = iota
	ReachSteps
	KeepListener
	KeepPulse
	CheckNodes
	RestoreLimit
	ForbidRequeue
	CancelRequeue
	SetComment
	EmptyLog
	HoldArray
	RecordEnd
)

// The guard's own affairs, and the job's files.
type (
	// Cannot is a chore that has failed.
	Cannot struct {
		Chore Chore
		Err   error
	}
	// NotNotified is a notify-command that has failed.
	NotNotified struct{ Err error }
	// GuardFailed is a panic.
	GuardFailed struct{ Fault string }
	// SwitchedOff opens an attempt that the site's off switch leaves without a guard.
	SwitchedOff struct{}
	// PreludeFailed has exited with Code, or else has Err.
	PreludeFailed struct {
		Code int
		Err  error
	}
	// LogKept is a copy of an attempt's output, unless there is an Err.
	LogKept struct {
		Attempt int
		Path    string
		Err     error
	}
	// CutShort are files that a shell had opened for commands which did not finish.
	CutShort struct{ Files []record.CutFile }
	// Doubtful are other files that those may have left unfinished.
	Doubtful struct{ Paths []string }
	// MovedAside are files that have been renamed, as a rule by adding Suffix.
	MovedAside struct {
		Moves  []Move
		Suffix string
	}
	// NotMoved is one that could not be.
	NotMoved struct{ Err error }
	// Recalled repeats an earlier attempt's line.
	Recalled struct{ Earlier record.Event }
)

// Move is the renaming of a file.
type Move struct{ From, To string }

// Refusal is why the batch guard does not take an order from xctl checkpoint.
type Refusal uint8

// The refusals.
const (
	OnlyObserves Refusal = iota
	NotStarted
	AlreadyEnding
)
