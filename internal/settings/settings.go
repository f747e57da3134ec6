// Package settings declares every setting once. Flags, directives, policy keys, help and the
// manual all come from that declaration.
package settings

import (
	"syscall"
	"time"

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

// The values of on-oom, on-timeout and on-preempt.
const (
	Abort      Reaction = "abort"
	Warn       Reaction = "warn"
	Retry      Reaction = "retry"
	Stop       Reaction = "stop"
	Checkpoint Reaction = "checkpoint"
	Requeue    Reaction = "requeue"
	Continue   Reaction = "continue"
)

// Auto is the stop-timeout that depends on why the job is stopped.
const Auto time.Duration = 0

// Settings is a value for every setting. See All for their meaning.
type Settings struct {
	Guard             Mode
	OnOOM             Reaction
	MaxMem            Megabytes
	OnTimeout         Reaction
	OnPreempt         Reaction
	WarnBefore        time.Duration
	CheckpointSignal  syscall.Signal
	CheckpointProcess shell.Patterns
	CheckpointCommand string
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
}

// Default returns the settings before any policy.
func Default() Settings {
	return Settings{
		Guard: On, OnOOM: Abort, OnTimeout: Stop, OnPreempt: Stop,
		WarnBefore: 2 * time.Minute, CheckpointSignal: syscall.SIGUSR1, MaxRestarts: 10,
		StopTimeout: Auto, ShellTraps: true, ReadyTimeout: 5 * time.Minute, LaunchTimeout: 5 * time.Minute,
	}
}

// Checkpoints reports whether any event makes the guard ask programs to save.
func (s Settings) Checkpoints() bool { return s.OnTimeout != Stop || s.OnPreempt == Checkpoint }

// Requeues reports whether the job asked the guard to requeue it.
func (s Settings) Requeues() bool { return s.OnTimeout == Requeue || s.OnOOM == Retry }

// Warning returns how long before a time limit the programs are asked to save. 0 is no known limit.
func (s Settings) Warning(limit time.Duration) time.Duration {
	if limit <= 0 {
		return s.WarnBefore
	}
	return min(s.WarnBefore, limit/4)
}

// Setting is the declaration of one setting.
type Setting struct {
	Name string
	Help string
	// Bind returns the setting's value inside s.
	Bind func(s *Settings) Value
	// StepOnly marks a setting that makes no sense for a whole job.
	StepOnly bool
}

// All declares the settings, in the manual's order.
var All = []Setting{
	{
		Name: "guard",
		Help: "off hands the job to Slurm untouched. observe injects no flag and no trap, and only logs what the guard would have done.",
		Bind: func(s *Settings) Value { return oneOf(&s.Guard, On, Off, Observe) },
	},
	{
		Name: "on-oom",
		Help: "What follows an out-of-memory kill. abort ends the job with 137, after the script's EXIT trap. warn only logs it. retry requeues the job with twice the memory.",
		Bind: func(s *Settings) Value { return oneOf(&s.OnOOM, Abort, Warn, Retry) },
	},
	{
		Name: "max-mem",
		Help: "The most memory for each node that on-oom=retry asks for. retry requires it.",
		Bind: func(s *Settings) Value { return &s.MaxMem },
	},
	{
		Name: "on-timeout",
		Help: "What happens near the time limit. stop is Slurm's way. checkpoint asks the programs to save, then ends the job with 85. requeue saves, then requeues.",
		Bind: func(s *Settings) Value { return oneOf(&s.OnTimeout, Stop, Checkpoint, Requeue) },
	},
	{
		Name: "on-preempt",
		Help: "What happens when a grace time starts. stop is Slurm's way. continue holds TERM back until the grace ends. checkpoint saves and gives the nodes back early.",
		Bind: func(s *Settings) Value { return oneOf(&s.OnPreempt, Stop, Continue, Checkpoint) },
	},
	{
		Name: "warn-before",
		Help: "How long before the time limit the programs are asked to save. At most a quarter of the limit is used.",
		Bind: func(s *Settings) Value { return duration{&s.WarnBefore, ""} },
	},
	{
		Name: "checkpoint-signal",
		Help: "The signal that asks a program to save.",
		Bind: func(s *Settings) Value { return Signal(&s.CheckpointSignal) },
	},
	{
		Name: "checkpoint-process",
		Help: "The processes to signal, by name or command line, where the automatic choice is wrong.",
		Bind: func(s *Settings) Value { return patterns{&s.CheckpointProcess} },
	},
	{
		Name: "checkpoint-command",
		Help: "A shell command that asks for the save, for programs that watch for a file. It runs once, on the first node.",
		Bind: func(s *Settings) Value { return Text(&s.CheckpointCommand, "COMMAND") },
	},
	{
		Name: "max-restarts",
		Help: "How many times the guard may requeue a job. 0 forbids it.",
		Bind: func(s *Settings) Value { return Count(&s.MaxRestarts) },
	},
	{
		Name: "stop-timeout",
		Help: "The time from the final TERM to the guard's KILL. auto is 3s after an out-of-memory kill, 5s for a job that was warned and then requeued, and otherwise KillWait less 2s.",
		Bind: func(s *Settings) Value { return duration{&s.StopTimeout, "auto"} },
	},
	{
		Name: "shell-traps",
		Help: "Whether bash and dash check for a stop before each command. false makes long loops of builtins fast again, but a command may start before the job is stopped.",
		Bind: func(s *Settings) Value { return Switch(&s.ShellTraps) },
	},
	{
		Name:     "daemon",
		Help:     "Lets the children of one step outlive its srun, until the job ends.",
		Bind:     func(s *Settings) Value { return Switch(&s.Daemon) },
		StepOnly: true,
	},
	{
		Name: "daemon-commands",
		Help: "The command lines of steps that are daemons, without the program's directory.",
		Bind: func(s *Settings) Value { return patterns{&s.DaemonCommands} },
	},
	{
		Name: "ready-command",
		Help: "A daemon step returns when this shell command succeeds on every node. Given to one step, it implies daemon.",
		Bind: func(s *Settings) Value { return Text(&s.ReadyCommand, "COMMAND") },
	},
	{
		Name: "ready-timeout",
		Help: "How long ready-command is tried before the step fails with 124.",
		Bind: func(s *Settings) Value { return duration{&s.ReadyTimeout, ""} },
	},
	{
		Name: "launch-timeout",
		Help: "How long a step's launch is retried while the controller does not answer.",
		Bind: func(s *Settings) Value { return duration{&s.LaunchTimeout, ""} },
	},
	{
		Name: "launchers",
		Help: "Programs that only start others. The checkpoint signal goes past them, as it does past shells.",
		Bind: func(s *Settings) Value { return patterns{&s.Launchers} },
	},
	{
		Name: "mpi-launchers",
		Help: "Programs that pass the checkpoint signal on to their ranks. They get it only if those catch it.",
		Bind: func(s *Settings) Value { return patterns{&s.MPILaunchers} },
	},
	{
		Name: "never-signal",
		Help: "Programs that catch the checkpoint signal but do not save. Only checkpoint-process overrides this.",
		Bind: func(s *Settings) Value { return patterns{&s.NeverSignal} },
	},
	{
		Name: "filters",
		Help: "Programs that get no TERM while they read a pipe, so that they pass on the last words of what writes it.",
		Bind: func(s *Settings) Value { return patterns{&s.Filters} },
	},
}

// Get spells the setting's value in s.
func (d Setting) Get(s Settings) string { return d.Bind(&s).String() }

// Syntax describes the setting's values, for help texts.
func (d Setting) Syntax() string { return d.Bind(new(Settings)).Syntax() }

// IsSwitch reports whether the setting's flag stands without a value.
func (d Setting) IsSwitch() bool {
	_, ok := d.Bind(new(Settings)).(toggle)
	return ok
}

// IsList reports whether the setting holds several patterns.
func (d Setting) IsList() bool {
	_, ok := d.Bind(new(Settings)).(patterns)
	return ok
}

// Find returns the setting of that name.
func Find(name string) (Setting, bool) {
	for _, d := range All {
		if d.Name == name {
			return d, true
		}
	}
	return Setting{}, false
}

// Names lists the settings.
func Names() []string {
	names := make([]string, len(All))
	for i, d := range All {
		names[i] = d.Name
	}
	return names
}
