package rewrite

import (
	"path"
	"slices"
	"strings"

	"xbatch/internal/plan"
	"xbatch/internal/shell"
	"xbatch/internal/slurmopt"
	"xbatch/templates"
)

// taskCode runs in each task. The launcher travels in the environment, which keeps it out of ps
// and the accounting database. If it does not arrive, the task still runs.
const taskCode = `eval "${` + plan.LauncherVariable + `-}"; exec -- "$@"`

// LaunchFailed is the status that we ask srun to give for its own errors. No task can give it,
// because srun takes it for an out-of-memory kill and turns it into 1.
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
func Obstacle(line slurmopt.Line, env slurmopt.Environment) string {
	for _, flag := range slices.Concat(slurmopt.FromEnvironment(slurmopt.Srun, env), line.Flags()) {
		switch flag.Name {
		case "multi-prog", "bcast", "pty", "interactive", "debugger-test", "test-only", "no-allocate", "async", "external-launcher", "uid":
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
func IsMPILaunch(line slurmopt.Line) bool {
	command, proxies := line.Operands(), []string{"orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy", "pmi_proxy"}
	return len(command) > 0 && slices.Contains(proxies, path.Base(command[0]))
}

// IsContainer reports whether flag puts the job into an image, which lacks the guard.
func IsContainer(flag slurmopt.Flag) bool {
	return strings.HasPrefix(flag.Name, "container") || slices.Contains([]string{"image", "environment", "singularity-container"}, flag.Name)
}

// IsDaemon reports whether p makes the step on line a daemon step.
func IsDaemon(line slurmopt.Line, p plan.Plan) bool {
	return p.Daemon || slices.ContainsFunc(line.Components, func(c slurmopt.Component) bool {
		return c.Operand < c.End && p.DaemonCommands.Match(shell.CommandLine(line.Args[c.Operand:c.End]))
	})
}

// Tasks returns the step on line with each task under the guard. A token in p makes it a daemon
// step. defaults are the policy's flags.
func Tasks(line slurmopt.Line, p plan.Plan, defaults slurmopt.Flags, env slurmopt.Environment) Step {
	var step Step
	fromEnv := slurmopt.FromEnvironment(slurmopt.Srun, env)
	all := slices.Concat(fromEnv, line.Flags())
	p.Step.JobName = env.Get("SLURM_JOB_NAME")
	p.Step.OurName = namesStep(line, all)
	if memory, own := line.Flags().Last("mem", "mem-per-cpu", "mem-per-gpu"); own {
		p.Step.Memory = memory.Word()
	}
	if !p.Acts() {
		defaults = nil
	}
	if streams := slices.Concat(defaults, all); p.Step.Token != "" {
		p.Step.Output, p.Step.Error = streams.Value("output"), streams.Value("error")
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
			step.Args = append(step.Args, daemonFlags(slices.Concat(added, c.Flags))...)
		} else {
			step.Args = slices.Concat(step.Args, added.Words(), line.Args[c.Start:c.Operand])
		}
		if len(command) > 0 {
			step.Args = slices.Concat(step.Args, []string{templates.Bash, "-p", "-c", taskCode, "xbatch"}, command)
		}
	}
	var unset []string
	if p.Step.OurExitCode {
		unset = append(unset, "SLURM_EXIT_ERROR")
	}
	launcher := locateGuard(p, unset) + templates.Assign("token", p.Step.Token) +
		templates.Assign("peer", env.Get("SLURM_TASK_PID")) + templates.Task()
	step.Env = []string{plan.LauncherVariable + "=" + launcher, plan.TaskVariable + "=" + p.Pack()}
	return step
}

// namesStep reports whether to pass --job-name, without which the step would be called bash.
// That option also renames a new job and changes %x, and those matter more.
func namesStep(line slurmopt.Line, all slurmopt.Flags) bool {
	inJob := all.Has("jobid")
	if line.Flags().Has("job-name") || !inJob && all.Has("job-name") {
		return false
	}
	return !inJob || !slices.ContainsFunc([]string{"input", "output", "error"}, func(stream string) bool {
		return slurmopt.PatternUses(all.Value(stream), "x")
	})
}

// commandFor returns the program of a component, which without its own runs the next one's.
func commandFor(line slurmopt.Line, i int) string {
	for line.Components[i].Operand == line.Components[i].End {
		i++
	}
	return line.Args[line.Components[i].Operand]
}

// daemonFlags lets later steps run beside this one, and frees its stdin and stderr for frames.
func daemonFlags(given slurmopt.Flags) []string {
	var words []string
	for _, flag := range given {
		switch flag.Name {
		case "exclusive": // srun refuses it with --overlap
			words = append(words, "--exact")
		case "input", "error":
		default:
			words = append(words, flag.Word())
		}
	}
	if !given.Covers("mem") {
		words = append(words, "--mem=0")
	}
	return append(words, "--overlap", "--input=all", "--error=all")
}
