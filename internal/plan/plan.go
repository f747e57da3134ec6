// Package plan is what a submission decided, in the form in which it travels: in the generated
// script to the batch guard, and in the environment from there to steps and their tasks.
package plan

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/settings"
)

// The variables that carry a plan. Every mode of srun --export passes those that start with SLURM_.
const (
	JobVariable      = "XBATCH_JOB"
	TaskVariable     = "SLURM_XBATCH_TASK"
	LauncherVariable = "SLURM_XBATCH_LAUNCHER"
	// SubmissionVariable tells a job from an earlier one with its id. The script is the same for both.
	SubmissionVariable = "SLURM_XBATCH_SUBMISSION"
	// SlurmDirVariable is where the scripts beside a job's srun look once PATH has lost Slurm.
	SlurmDirVariable = "XBATCH_SLURM_DIR"
	// NameVariable is the job's name, in a step that has another.
	NameVariable = "SLURM_XBATCH_NAME"
	// PreloadVariable holds the LD_PRELOAD of srun --export, which is meant for the program alone.
	PreloadVariable = "SLURM_XBATCH_PRELOAD"
)

// The variables that a job may read.
const (
	AttemptVariable   = "XBATCH_ATTEMPT"
	LastCauseVariable = "XBATCH_LAST_CAUSE"
)

// Plan is the settings, and the facts that a guard cannot find out by itself.
type Plan struct {
	settings.Settings
	Install Install
	Job     Job
	Script  Script
	Site    job.Site
	Step    Step
}

// Install is where things are, as the login node saw it.
type Install struct {
	GuardDir string // "" if no guard could be unpacked
	// GuardOwner is the uid to check on the node, where another user could have made GuardDir.
	GuardOwner string
	RecordDir  string
	SlurmDir   string // for a job whose PATH lacks Slurm
	Srun       string // XBATCH_SRUN
	OffSwitch  OffSwitch
}

// Job is what was submitted. It is empty for a step outside a guarded job.
type Job struct {
	Array     bool
	NoRequeue bool
	// OwnOnOOM says that the user gave on-oom, which then holds even beside a supervisor.
	OwnOnOOM bool
	// OwnStall says the same of stall-timeout.
	OwnStall bool
	// OurWarning and OurOpenMode say that we injected --signal and --open-mode.
	OurWarning, OurOpenMode bool
	OutputLog, ErrorLog     Log
	OwnSignal               syscall.Signal // the user's --signal, or 0
	SrunFlags               string         // the policy's, quoted for a shell
	Options                 string         // XBATCH_OPTIONS at submission, which Settings reflect
	// Partitions is the list that was requested, if a retry with more time may need another of them.
	Partitions string
	// WholeLimit is the --time of a job whose --time-min lets Slurm shorten that, or 0.
	WholeLimit time.Duration
	// Nodes is how many the script is to see, in a job with spare-nodes. OurSpread says that we injected
	// --ntasks-per-node.
	Nodes     int
	OurSpread bool
	// CommandLine is a record.CommandLine in its packed form, which only a job that does not finish reads.
	CommandLine string
	// WholeArray is the --array that the script is to see, in a job that runs a part of that again.
	WholeArray string
	// MaySkip means that its script may skip the results that it finds, when xctl rerun submits it again.
	MaySkip bool

	// The batch guard adds these, and so binds the plan to its job.
	ID           string // SLURM_JOB_ID
	Submission   string // from SubmissionVariable
	Address      string // names this job alone, even in an array
	Node, Socket string // where the batch guard listens
	// ReportName is a secret part of the name of this attempt's file in a drop box.
	ReportName string
	// KilledBefore means that an earlier attempt may have run out of memory, which Slurm remembers.
	KilledBefore bool
	// ComesBack means that its settings can bring the job back, whatever the settings of a step say.
	ComesBack bool
	// Hidden lists the job's nodes that its steps must keep off.
	Hidden string
	// IsCrowded means that a step of an earlier attempt cannot end, so that this one's must overlap it.
	IsCrowded bool
}

// Log says whose a job's log is to look after.
type Log string

// The kinds of log.
const (
	// Theirs is one that several tasks share, or whose open mode the user or the site has chosen.
	Theirs Log = ""
	// OwnLog is named after the job, and FixedLog may have been an earlier job's.
	OwnLog   Log = "own"
	FixedLog Log = "fixed"
)

// Step is what the tasks of one step need to know.
type Step struct {
	// OurName says that we passed --job-name, which replaced SLURM_JOB_NAME, whose value was JobName.
	OurName bool
	JobName string
	// OurExitCode says that SLURM_EXIT_ERROR is ours.
	OurExitCode bool
	// MayAbort says that srun may exit with the code that a rank gave to MPI_Abort, as under PMIx.
	MayAbort bool

	// AfterKill says that the step began after the job's others were told to end.
	AfterKill bool

	// Try is set if its srun runs it again after a failure, which therefore ends only the step. It differs
	// each time.
	Try string

	// TimeLimit is the step's own, or 0.
	TimeLimit time.Duration

	// Memory is the step's own option for that, such as --mem=1G, or "".
	Memory string

	// Token starts the frames of a daemon step, and is "" for any other.
	Token string
	// The user's --output and --error for a daemon step, whose stderr carries the frames.
	Output, Error string
	// OpensOutput says that the task must open Output itself, as it always does Error.
	OpensOutput bool
}

// HasTimedOut reports whether Slurm may have ended a step that has run for that long, at its own limit.
func (s Step) HasTimedOut(ran time.Duration) bool {
	const startTime = 10 * time.Second
	return s.TimeLimit > 0 && ran+startTime >= s.TimeLimit
}

// Supervised reports whether a batch guard watches over the job.
func (p Plan) Supervised() bool { return p.Job.Socket != "" }

// KillSocket names the socket that the batch guard holds once it has told the steps to end.
func (j Job) KillSocket() string { return j.Socket + "/killed" }

// OrderSocket names the one that it holds while it is still telling them.
func (j Job) OrderSocket() string { return j.Socket + "/ordering" }

// Acts reports whether the guard may do more than log.
func (p Plan) Acts() bool { return p.Guard == settings.On }

// FollowsOutputs reports whether the script may run once more, and could then take half a result for a whole one.
func (p Plan) FollowsOutputs() bool {
	return p.Restarts() || p.Returns() && !p.Job.NoRequeue || p.Job.MaySkip
}

// ReviewsStalls reports whether done-command has the last word on a script that is stopped for a stall.
func (p Plan) ReviewsStalls() bool {
	return p.Acts() && p.DoneCommand != "" && p.Watches() && p.OnStall != settings.Warn
}

// Gated reports whether anything could make the script stop before its next command.
func (p Plan) Gated() bool { return p.Acts() && p.ShellTraps }

// Shims returns the directory that goes on a job's PATH.
func (i Install) Shims() string { return i.GuardDir + "/bin" }

// RecordName is ID or ARRAY_TASK, for the job at address that has env.
func (p Plan) RecordName(address string, env job.Env) string {
	// A job also inherits these variables from the array that submitted it.
	task := env.Get("SLURM_ARRAY_TASK_ID")
	if p.Job.Array && task != "" {
		return env.Get("SLURM_ARRAY_JOB_ID") + "_" + task
	}
	return address
}
