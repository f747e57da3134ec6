package rewrite

import (
	"path"
	"slices"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
	"xbatch/templates"
)

// taskCode runs in each task. The launcher travels in the environment, which keeps it out of ps
// and the accounting database. If it does not arrive, the task still runs.
const taskCode = `eval "${` + plan.LauncherVariable + `-}"; exec -- "$@"`

// LaunchFailed is the status that we tell srun to give for its own errors. No task can exit with it,
// because srun takes it for an out-of-memory kill and turns it into 1. Only an MPI abort can give it.
const LaunchFailed = 253

// Step is what to give srun.
type Step struct {
	Args []string
	Env  []string // to add
}

// String spells the step as commands for a shell.
func (s Step) String() string {
	var out strings.Builder
	for _, entry := range s.Env {
		name, value, _ := strings.Cut(entry, "=")
		out.WriteString(name + "=" + shell.Quote(value) + " \\\n")
	}
	return out.String() + "srun " + shell.Join(s.Args) + "\n"
}

// Obstacle says why the tasks of a step must run without the guard, or "" if nothing is against it.
func Obstacle(line options.Line, env options.Environment) string {
	for _, flag := range slices.Concat(options.FromEnvironment(options.Srun, env), line.Flags()) {
		switch flag.Name {
		case "multi-prog", "bcast", "pty", "interactive", "debugger-test", "test-only",
			"no-allocate", "async", "external-launcher", "uid":
			return "it has --" + flag.Name
		}
		if IsContainer(flag) {
			return "it runs in a container"
		}
	}
	switch {
	case len(line.Operands()) == 0:
		return "it has no command"
	case IsMPILaunch(line):
		return "it is an MPI launcher's own"
	}
	return ""
}

// IsMPILaunch reports whether the step starts the daemons of mpirun or mpiexec.
func IsMPILaunch(line options.Line) bool {
	command := line.Operands()
	return len(command) > 0 && slices.Contains(job.MPIProxies, path.Base(command[0]))
}

// IsContainer reports whether flag puts the job into an image, which lacks the guard.
func IsContainer(flag options.Flag) bool {
	others := []string{"image", "environment", "singularity-container"}
	return strings.HasPrefix(flag.Name, "container") || slices.Contains(others, flag.Name)
}

// NamesContainer reports whether a variable in env does what such a flag would. Slurm reads a
// plugin's option from a variable named after the plugin, and some plugins have their own.
func NamesContainer(env []string) bool {
	ofPlugins := []string{"PYXIS_CONTAINER_IMAGE", "PYXIS_CONTAINER_NAME", "SLURM_SINGULARITY_CONTAINER"}
	endings := []string{"_IMAGE", "_CONTAINER", "_CONTAINER_NAME", "_ENVIRONMENT"}
	return slices.ContainsFunc(env, func(entry string) bool {
		name, value, _ := strings.Cut(strings.ToUpper(strings.TrimPrefix(entry, "_")), "=")
		if !strings.HasPrefix(name, "SLURM_SPANK_") {
			return value != "" && slices.Contains(ofPlugins, name)
		}
		endsName := func(ending string) bool { return strings.HasSuffix(name, ending) }
		return value != "" && slices.ContainsFunc(endings, endsName)
	})
}

// IsDaemon reports whether p makes the step on line a daemon step.
func IsDaemon(line options.Line, p plan.Plan) bool {
	return p.Daemon || slices.ContainsFunc(line.Components, func(c options.Component) bool {
		return c.Operand < c.End && p.DaemonCommands.Match(shell.CommandLine(line.Args[c.Operand:c.End]))
	})
}

// Tasks returns the step on line with each task under the guard. A token in p makes it a daemon
// step. defaults are the policy's flags.
func Tasks(line options.Line, p plan.Plan, defaults options.Flags, env options.Environment) Step {
	var step Step
	fromEnv := options.FromEnvironment(options.Srun, env)
	all := slices.Concat(fromEnv, line.Flags())
	p.Step.JobName = env.Get("SLURM_JOB_NAME")
	p.Step.OurName = namesStep(line, all)
	if memory, own := line.Flags().Last("mem", "mem-per-cpu", "mem-per-gpu"); own {
		p.Step.Memory = memory.Word()
	}
	if !p.Acts() {
		defaults = nil
	}
	if p.Step.Token != "" {
		streams := slices.Concat(defaults, all)
		p.Step.Output, p.Step.Error = streams.Value("output"), streams.Value("error")
		// Slurm 26.05 sends stderr, and so the frames, to a file that is named for each task or node.
		p.Step.OpensOutput = options.PatternUses(p.Step.Output, "tnN")
	}
	for i, c := range line.Components {
		if i > 0 {
			step.Args = append(step.Args, ":")
		}
		added, command := defaults.Beneath(slices.Concat(fromEnv, c.Flags)), line.Args[c.Operand:c.End]
		if p.Step.OurName {
			step.Args = append(step.Args, "--job-name="+path.Base(commandFor(line, i)))
		}
		if p.Step.Token != "" {
			step.Args = append(step.Args, daemonFlags(slices.Concat(added, c.Flags), p.Step)...)
		} else {
			step.Args = slices.Concat(step.Args, added.Words(), line.Args[c.Start:c.Operand])
		}
		step.Args = append(step.Args, withoutPreload(slices.Concat(fromEnv, added, c.Flags))...)
		if len(command) > 0 {
			step.Args = slices.Concat(step.Args, []string{templates.Bash, "-p", "-c", taskCode, "xbatch"}, command)
		}
	}
	var unset []string
	if p.Step.OurExitCode {
		unset = append(unset, "SLURM_EXIT_ERROR")
	}
	launcher := locateGuard(p, unset) + templates.Assign("token", p.Step.Token) + templates.Task()
	step.Env = []string{plan.LauncherVariable + "=" + launcher, plan.TaskVariable + "=" + p.Pack()}
	return step
}

// withoutPreload returns an --export that takes the place of one with LD_PRELOAD. That library is meant for
// the program, and may need its symbols, so the guard gives the variable its name back.
func withoutPreload(given options.Flags) []string {
	const name = ",LD_PRELOAD="
	list := "," + given.Value("export")
	if !strings.Contains(list, name) {
		return nil
	}
	return []string{"--export=" + strings.ReplaceAll(list, name, ","+plan.PreloadVariable+"=")[1:]}
}

// namesStep reports whether to pass --job-name, without which the step would be called bash.
// That option also renames a new job and changes %x, and those matter more.
func namesStep(line options.Line, all options.Flags) bool {
	inJob := all.Has("jobid")
	if line.Flags().Has("job-name") || !inJob && all.Has("job-name") {
		return false
	}
	return !inJob || !slices.ContainsFunc([]string{"input", "output", "error"}, func(stream string) bool {
		return options.PatternUses(all.Value(stream), "x")
	})
}

// commandFor returns the program of a component, which without its own runs the next one's.
func commandFor(line options.Line, i int) string {
	for line.Components[i].Operand == line.Components[i].End {
		i++
	}
	return line.Args[line.Components[i].Operand]
}

// daemonFlags lets later steps run beside this one, and frees its stdin and stderr for frames.
func daemonFlags(given options.Flags, step plan.Step) []string {
	var words []string
	for _, flag := range given {
		switch flag.Name {
		case "exclusive": // srun refuses it with --overlap
			words = append(words, "--exact")
		case "input", "error":
		case "output":
			if !step.OpensOutput {
				words = append(words, flag.Word())
			}
		default:
			words = append(words, flag.Word())
		}
	}
	if !given.Covers("mem") {
		words = append(words, "--mem=0")
	}
	return append(words, "--overlap", "--input=all", "--error=all")
}

// Role is what the guard is in a step of our own.
type Role string

// The roles.
const (
	Guest   Role = "visit"
	Watcher Role = "watch"
)

// Visitor returns the command of such a step's task, and the variable that it needs. If the guard cannot
// start on a node, the task prints token and the node's name.
func Visitor(p plan.Plan, role Role, token string) Step {
	variables := templates.Assign("role", string(role)) + templates.Assign("token", token)
	launcher := locateGuard(p, nil) + variables + templates.Visit()
	return Step{
		Args: []string{templates.Bash, "-p", "-c", taskCode, "xbatch", "true"},
		Env:  []string{plan.LauncherVariable + "=" + launcher},
	}
}
