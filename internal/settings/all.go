package settings

// Setting is the declaration of one setting.
type Setting struct {
	Name string
	Help string
	// Bind returns the setting's value inside s.
	Bind func(s *Settings) Value
	// StepOnly is for a setting that makes no sense for a whole job.
	StepOnly bool
	// JobOnly is for one that only a batch guard acts on. A step still accepts those of a checkpoint.
	JobOnly bool
}

// All declares the settings, in the manual's order.
var All = []Setting{
	{
		Name: "guard",
		Help: "off hands the job to Slurm untouched. " +
			"observe adds no option and stops nothing, and only logs what the guard would have done.",
		Bind: func(s *Settings) Value { return oneOf(&s.Guard, On, Off, Observe) },
	},
	{
		Name: "on-oom",
		Help: "What follows an out-of-memory kill. " +
			"auto stops the script with 137, after its EXIT trap, unless it tests the status or a program " +
			"handles the failure. abort ends the job, whichever process was killed. warn only logs it. " +
			"retry lets other work finish, and requeues the job with twice the memory.",
		Bind: func(s *Settings) Value { return oneOf(&s.OnOOM, Auto, Abort, Warn, Retry) },
	},
	{
		Name: "max-mem",
		Help: "The most memory for each node that on-oom=retry asks for. retry requires it.",
		Bind: func(s *Settings) Value { return &s.MaxMem },
	},
	{
		Name: "supervisors",
		Help: "Programs that handle the death of a child, by name or command line. " +
			"While one runs in the step that had an out-of-memory kill, on-oom=auto does not end the job for " +
			"repeated kills or for idleness, and an abort or retry from a policy file only writes to the log.",
		Bind: func(s *Settings) Value { return patterns{&s.Supervisors} },
	},
	{
		Name: "scratch",
		Help: "Words by which a script names a place that does not outlast the job. " +
			"Under on-oom=auto, a script that has one and also copies files outside a trap goes on after an " +
			"out-of-memory kill, so that it can save its results.",
		Bind:    func(s *Settings) Value { return patterns{&s.Scratch} },
		JobOnly: true,
	},
	{
		Name: "on-timeout",
		Help: "What happens near the time limit. stop is Slurm's way. " +
			"checkpoint asks the programs to save, then ends the job with 85. requeue saves, then requeues. " +
			"retry is for work that cannot be saved, and requeues the job with twice the time.",
		Bind: func(s *Settings) Value { return oneOf(&s.OnTimeout, Stop, Checkpoint, Requeue, Retry) },
	},
	{
		Name:    "max-time",
		Help:    "The longest time limit that on-timeout=retry asks for. retry requires it.",
		Bind:    func(s *Settings) Value { return Duration(&s.MaxTime) },
		JobOnly: true,
	},
	{
		Name: "done-command",
		Help: "A shell command that says whether the work is finished. " +
			"If it fails after a script that has exited 0, the work counts as unfinished, as with 85. " +
			"If it succeeds after a stall in the script's last command, the job ends with 0.",
		Bind:    func(s *Settings) Value { return Text(&s.DoneCommand, "COMMAND") },
		JobOnly: true,
	},
	{
		Name: "on-preempt",
		Help: "What happens when a grace time starts. stop is Slurm's way. " +
			"continue holds TERM back until the grace ends. checkpoint saves and gives the nodes back early.",
		Bind: func(s *Settings) Value { return oneOf(&s.OnPreempt, Stop, Continue, Checkpoint) },
	},
	{
		Name: "warn-before",
		Help: "How long before the time limit the programs are asked to save. " +
			"At most a quarter of the limit is used.",
		Bind: func(s *Settings) Value { return duration{&s.WarnBefore, ""} },
	},
	{
		Name: "checkpoint-signal",
		Help: "The signal that asks a program to save, if it has no recipe. " +
			"One that you give yourself takes the place of the recipes.",
		Bind: func(s *Settings) Value { return Signal(&s.CheckpointSignal) },
	},
	{
		Name: "checkpoint-process",
		Help: "The processes to signal, by name or command line, where the automatic choice is wrong.",
		Bind: func(s *Settings) Value { return patterns{&s.CheckpointProcess} },
	},
	{
		Name: "checkpoint-command",
		Help: "A shell command that asks for the save, for programs that watch for a file. " +
			"It runs once, on the first node.",
		Bind: func(s *Settings) Value { return Text(&s.CheckpointCommand, "COMMAND") },
	},
	{
		Name: "stall-timeout",
		Help: "How long a job may show no sign of life. " +
			"A sign is that its log grows, or that one of its processes writes or reads on in a file. " +
			"Monitors are no sign of life, and daemons are one only while they are busy.",
		Bind:    func(s *Settings) Value { return duration{&s.StallTimeout, "off"} },
		JobOnly: true,
	},
	{
		Name: "startup-timeout",
		Help: "How long an attempt may take to its first sign of life. With auto, that is stall-timeout. " +
			"Without a stall-timeout, only the start is watched.",
		Bind:    func(s *Settings) Value { return duration{&s.StartupTimeout, "auto"} },
		JobOnly: true,
	},
	{
		Name: "stall-factor",
		Help: "Learns the job's rhythm, for use across a site. " +
			"The limit becomes this many times the job's longest silence so far, if that is more than " +
			"stall-timeout, and applies only after ten signs of life.",
		Bind:    func(s *Settings) Value { return factor{&s.StallFactor} },
		JobOnly: true,
	},
	{
		Name: "on-stall",
		Help: "What follows the report of a stall. abort ends the job with 124, after the script's EXIT trap. " +
			"warn lets it go on. requeue puts it back in the queue, without the suspect node. " +
			"restart runs the script again at once, in the same allocation. " +
			"If stall-timeout comes from a policy file, the default is warn.",
		Bind:    func(s *Settings) Value { return oneOf(&s.OnStall, Abort, Warn, Requeue, Restart) },
		JobOnly: true,
	},
	{
		Name: "progress-files",
		Help: "Files or directories, relative to the one in which the job starts. " +
			"They may hold ~ and the job's variables. " +
			"If any is given, only a change to these is a sign of life, or progress between attempts. " +
			"Here * matches no slash.",
		Bind:    func(s *Settings) Value { return patterns{&s.ProgressFiles} },
		JobOnly: true,
	},
	{
		Name: "progress-pattern",
		Help: "A regular expression. If it is given, a new line of the log that matches is a sign of life, " +
			"and nothing else is. With progress-files, either counts.",
		Bind:    func(s *Settings) Value { return expression{&s.ProgressPattern} },
		JobOnly: true,
	},
	{
		Name: "monitors",
		Help: "Programs that only watch a job, by name or command line. " +
			"They are no sign of life, and no checkpoint waits for them. " +
			"The same holds for a background loop or step that runs nothing else.",
		Bind: func(s *Settings) Value { return patterns{&s.Monitors} },
	},
	{
		Name: "stack-command",
		Help: "A shell command that prints a stack, such as py-spy dump -p. " +
			"A stall's report runs it with the pid of one process of each group.",
		Bind:    func(s *Settings) Value { return Text(&s.StackCommand, "COMMAND") },
		JobOnly: true,
	},
	{
		Name: "on-failure",
		Help: "What follows when a task of a step fails. ignore only records it. " +
			"abort ends the step, and the job with the task's status. " +
			"requeue puts the job back in the queue, without the suspect node. " +
			"restart runs the script again at once, in the same allocation. " +
			"requeue and restart also apply when the script itself fails. " +
			"Given to one srun, restart runs only that step again.",
		Bind: func(s *Settings) Value { return oneOf(&s.OnFailure, Ignore, Abort, Requeue, Restart) },
	},
	{
		Name: "max-failures",
		Help: "How many attempts in a row may stall or fail without progress, and still be followed by another. " +
			"Progress is a change to progress-files or, without those, over an hour of work. " +
			"0 allows no further attempt.",
		Bind: func(s *Settings) Value { return Count(&s.MaxFailures) },
	},
	{
		Name: "spare-nodes",
		Help: "How many nodes to request on top of the job's. " +
			"The script does not see one until it takes the place of a suspect or dead node, in a restart. " +
			"The job needs an exact --nodes.",
		Bind:    func(s *Settings) Value { return Count(&s.SpareNodes) },
		JobOnly: true,
	},
	{
		Name: "halt-after",
		Help: "Holds the rest of an array once this many tasks in a row have failed. " +
			"That goes by the tasks' indices, not by time. 0 holds nothing.",
		Bind:    func(s *Settings) Value { return Count(&s.HaltAfter) },
		JobOnly: true,
	},
	{
		Name: "notify-command",
		Help: "A shell command that runs at each stop, restart, requeue, stall warning and giving up. " +
			"It reads the event as JSON, and has ten seconds.",
		Bind:    func(s *Settings) Value { return Text(&s.NotifyCommand, "COMMAND") },
		JobOnly: true,
	},
	{
		Name: "health-command",
		Help: "A shell command that runs on each node before the script. " +
			"The job is requeued without the nodes on which it fails. If that cannot be done, the script runs.",
		Bind:    func(s *Settings) Value { return Text(&s.HealthCommand, "COMMAND") },
		JobOnly: true,
	},
	{
		Name:    "health-timeout",
		Help:    "How long health-command may take before it counts as failed.",
		Bind:    func(s *Settings) Value { return duration{&s.HealthTimeout, ""} },
		JobOnly: true,
	},
	{
		Name: "max-restarts",
		Help: "How many times the guard may requeue a job. 0 forbids it.",
		Bind: func(s *Settings) Value { return Count(&s.MaxRestarts) },
	},
	{
		Name: "stop-timeout",
		Help: "The time from the final TERM to the guard's KILL. " +
			"With auto, the KILL is Slurm's when Slurm ends the job. " +
			"When the guard ends the job, the KILL comes after 3s for an out-of-memory kill, " +
			"5s once the programs have saved and ended, and otherwise KillWait less 2s.",
		Bind: func(s *Settings) Value { return duration{&s.StopTimeout, "auto"} },
	},
	{
		Name:    "summary",
		Help:    "Ends the log with what the job has used, and what to ask for next time.",
		Bind:    func(s *Settings) Value { return Switch(&s.Summary) },
		JobOnly: true,
	},
	{
		Name:    "report-to",
		Help:    "Where the site gets a copy of each event, for xctl report: syslog, or a directory with mode 1733.",
		Bind:    func(s *Settings) Value { return sink{&s.ReportTo} },
		JobOnly: true,
	},
	{
		Name:    "mark",
		Help:    "comment puts the cause of a stop or requeue in the job's Comment, if it has none of its own.",
		Bind:    func(s *Settings) Value { return oneOf(&s.Mark, NoMark, Comment) },
		JobOnly: true,
	},
	{
		Name: "prelude",
		Help: "Lines of bash that run on the first node before the script, which inherits what they export. " +
			"They do not run in observe mode.",
		Bind:    func(s *Settings) Value { return Text(&s.Prelude, "COMMAND") },
		JobOnly: true,
	},
	{
		Name:    "clean-env",
		Help:    "Keeps a job that is submitted from another from inheriting that job's and step's SLURM_ variables.",
		Bind:    func(s *Settings) Value { return Switch(&s.CleanEnv) },
		JobOnly: true,
	},
	{
		Name: "shell-traps",
		Help: "Whether shells load the gate, a library that stops them before their next command. " +
			"With false nothing is preloaded. " +
			"Under on-oom=auto a script may then go on after an out-of-memory kill, and at any other stop " +
			"its next command may still start.",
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
		Help: "The command lines of steps that are daemons, without the program's directory. " +
			"One that ends in \"beside FILE\" counts only if that directory holds the file.",
		Bind: func(s *Settings) Value { return patterns{&s.DaemonCommands} },
	},
	{
		Name: "ready-command",
		Help: "A daemon step returns when this shell command succeeds on every node. " +
			"Given to one step, it implies daemon.",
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
		Help: "Programs that only start others. The checkpoint signal goes past them, as it does past shells. " +
			"Those that are listed without a wildcard also pass the gate on to the shells that they start.",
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
		Help: "Programs that get no TERM while they read a pipe, so that they pass on the final output of " +
			"the program that writes to it. They are killed once that program has ended.",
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
