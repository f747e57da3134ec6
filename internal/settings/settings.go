// Package settings declares every setting once. Flags, directives, policy keys, help and the
// manual all come from that declaration.
package settings

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/shell"
)

// Mode says how much the guard does.
type Mode string

// The values of guard.
const (
	On      Mode = "on"
	Off     Mode = "off"
	Observe Mode = "observe"
)

// Reaction is what the guard does about an event.
type Reaction string

// The values of the settings whose names start with on-.
const (
	Auto       Reaction = "auto"
	Abort      Reaction = "abort"
	Warn       Reaction = "warn"
	Retry      Reaction = "retry"
	Stop       Reaction = "stop"
	Checkpoint Reaction = "checkpoint"
	Requeue    Reaction = "requeue"
	Continue   Reaction = "continue"
	Ignore     Reaction = "ignore"
	Restart    Reaction = "restart"
)

// Repeats reports whether the script runs again after a stall or a failure with this reaction.
func (r Reaction) Repeats() bool { return r == Requeue || r == Restart }

// Mark says where Slurm shows the cause of a stop.
type Mark string

// The values of mark.
const (
	NoMark  Mark = "none"
	Comment Mark = "comment"
)

// Syslog is the report-to that is no directory.
const Syslog = "syslog"

// AutoTimeout is the stop-timeout that depends on why the job is stopped.
const AutoTimeout time.Duration = 0

// Settings is a value for every setting. See All for their meaning.
type Settings struct {
	Guard             Mode
	OnOOM             Reaction
	MaxMem            job.Megabytes
	Supervisors       shell.Patterns
	Scratch           shell.Patterns
	OnTimeout         Reaction
	MaxTime           time.Duration
	DoneCommand       string
	OnPreempt         Reaction
	WarnBefore        time.Duration
	CheckpointSignal  syscall.Signal
	CheckpointProcess shell.Patterns
	CheckpointCommand string
	StallTimeout      time.Duration
	StartupTimeout    time.Duration
	StallFactor       float64
	OnStall           Reaction
	ProgressFiles     shell.Patterns
	ProgressPattern   string
	Monitors          shell.Patterns
	StackCommand      string
	OnFailure         Reaction
	MaxFailures       int
	SpareNodes        int
	HaltAfter         int
	NotifyCommand     string
	HealthCommand     string
	HealthTimeout     time.Duration
	Summary           bool
	ReportTo          string
	Mark              Mark
	Prelude           string
	CleanEnv          bool
	MaxRestarts       int
	StopTimeout       time.Duration
	ShellTraps        bool
	Daemon            bool
	DaemonCommands    shell.Patterns
	ReadyCommand      string
	ReadyTimeout      time.Duration
	LaunchTimeout     time.Duration
	Launchers         shell.Patterns
	MPILaunchers      shell.Patterns
	NeverSignal       shell.Patterns
	Filters           shell.Patterns

	// These two have no flag. ChoseSignal says that the user gave checkpoint-signal.
	Programs    Recipes
	ChoseSignal bool
}

// Default returns the settings before any policy.
func Default() Settings {
	return Settings{
		Guard:            On,
		OnOOM:            Auto,
		OnTimeout:        Stop,
		OnPreempt:        Stop,
		WarnBefore:       2 * time.Minute,
		CheckpointSignal: syscall.SIGUSR1,
		OnStall:          Abort,
		OnFailure:        Ignore,
		MaxFailures:      2,
		HealthTimeout:    time.Minute,
		Mark:             NoMark,
		MaxRestarts:      10,
		StopTimeout:      AutoTimeout,
		ShellTraps:       true,
		ReadyTimeout:     5 * time.Minute,
		LaunchTimeout:    5 * time.Minute,
	}
}

// Checkpoints reports whether any event makes the guard ask programs to save.
func (s Settings) Checkpoints() bool {
	return s.OnTimeout == Checkpoint || s.OnTimeout == Requeue || s.OnPreempt == Checkpoint
}

// FollowsRecipes reports whether no setting says how programs are asked to save.
func (s Settings) FollowsRecipes() bool {
	return !s.ChoseSignal && len(s.CheckpointProcess) == 0 && s.CheckpointCommand == ""
}

// Requeues reports whether the job told the guard to requeue it, if only where a restart in place will not do.
func (s Settings) Requeues() bool {
	return s.OnTimeout == Requeue || s.OnTimeout == Retry || s.OnOOM == Retry || s.RepeatsOnFault()
}

// Resumes reports whether the job has said that a later attempt goes on from where the last one stopped.
func (s Settings) Resumes() bool {
	return s.OnTimeout == Requeue || s.OnPreempt == Checkpoint || s.RepeatsOnFault()
}

// RepeatsOnFault reports whether a failure or a stall brings another attempt.
func (s Settings) RepeatsOnFault() bool {
	return s.OnFailure.Repeats() || s.OnStall.Repeats() && s.Watches()
}

// Restarts reports whether that attempt is in the same allocation.
func (s Settings) Restarts() bool {
	return s.OnFailure == Restart || s.OnStall == Restart && s.Watches()
}

// FollowsProgress reports whether it matters to a further attempt that this one has got anywhere.
func (s Settings) FollowsProgress() bool { return s.OnTimeout == Requeue || s.RepeatsOnFault() }

// Returns reports whether any setting can bring the job back to run its script again.
func (s Settings) Returns() bool { return s.Requeues() || s.OnPreempt != Stop }

// Triages reports whether what follows a kill depends on whose command it has hit.
func (s Settings) Triages() bool { return s.OnOOM == Auto || s.OnOOM == Retry }

// StopsOnFailure reports whether a task that fails ends the job.
func (s Settings) StopsOnFailure() bool { return s.OnFailure == Abort || s.OnFailure.Repeats() }

// Warning returns how long before a time limit the programs are asked to save. 0 is no known limit.
func (s Settings) Warning(limit time.Duration) time.Duration {
	if limit <= 0 {
		return s.WarnBefore
	}
	return min(s.WarnBefore, limit/4)
}
