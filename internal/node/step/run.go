// Package step is srun with each task under the guard. It serves xrun, and the srun of a job.
package step

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/shlex"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ipc"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/settings/xflag"
	"xbatch/internal/shell"
	"xbatch/internal/slurm"
	"xbatch/internal/slurm/options"
	"xbatch/internal/ui"
	"xbatch/rewrite"
	"xbatch/templates"
)

const say ui.Printer = "xrun"

// Policy decides for a step outside a guarded job.
type Policy interface {
	// Decide returns the settings, with those on the line applied, and the default flags.
	Decide(line xflag.Line) (settings.Choices, options.Flags, error)
	// Locate finds the guard.
	Locate(slurmDir string) (plan.Install, error)
	// IsOwnGuard reports whether dir holds the guard of this build.
	IsOwnGuard(dir string) bool
}

// Run is srun. Without a policy, a step outside a guarded job is left alone.
func Run(args []string, env job.Env, policy Policy) job.Status {
	r := request{env: env, policy: policy}
	status, err := r.run(args)
	if err != nil {
		say.Errors(err)
		return job.Status{Code: 1}
	}
	return status
}

type request struct {
	env     job.Env
	policy  Policy
	srun    slurm.Program
	missing error // why there is no srun, which only a launch needs
	line    xflag.Line
	given   options.Flags // on the line and in the environment
	// plan is the job's, if this is a step of the guarded job whose environment it has.
	plan     plan.Plan
	choices  settings.Choices
	defaults options.Flags
	// usesGrace means that the job counts on its grace time, whatever this step's settings say.
	usesGrace bool
}

func (r *request) run(args []string) (job.Status, error) {
	if job, err := plan.Unpack(r.env.Get(plan.JobVariable)); err == nil && job.Job.ID == r.env.Get("SLURM_JOB_ID") {
		r.plan, r.usesGrace = job, job.OnPreempt != settings.Stop
	}
	if r.srun, r.missing = slurm.FindSrun(r.plan.Install.Srun, r.plan.Install.SlurmDir, r.env); r.srun.Again {
		return job.Status{}, r.srun.Exec(args, r.env)
	}
	var err error
	r.line, err = xflag.Split(r.srun.Scanner(options.Srun, r.env), args)
	r.given = slices.Concat(options.FromEnvironment(options.Srun, r.env.Lookup), r.line.Slurm.Flags())
	if id, given := r.line.Slurm.Flags().Last("jobid"); given && id.Value != r.plan.Job.ID {
		r.plan = plan.Plan{}
	}
	if r.plan.Supervised() && r.policy != nil && !r.policy.IsOwnGuard(r.plan.Install.GuardDir) {
		// Only that build can talk to the job's guard.
		fault := execJobsSrun(r.plan.Install, args, r.env)
		fmt.Fprintln(os.Stderr, "xbatch: the step runs without the guard:", fault)
		r.plan, r.policy = plan.Plan{}, nil
	}
	switch {
	case r.line.Help:
		_, err := fmt.Print(xflag.Help(options.Srun))
		return job.Status{}, err
	case err != nil:
		return job.Status{}, err
	case r.line.Unparsed != nil:
		if r.line.Advice != "" {
			say.Note(r.line.Advice)
		}
		return r.untouched(r.line.Unparsed.Error())
	case r.line.Slurm.Informs() || !r.plan.Supervised() && r.policy == nil:
		return r.untouched("it is no step of a guarded job")
	}
	if err := r.decide(); err != nil {
		return job.Status{}, err
	}
	if r.line.Explain {
		base := "default"
		if r.plan.Supervised() {
			base = "the job"
		}
		if _, err := fmt.Print(xflag.Explain(r.choices, base, r.defaults.Beneath(r.given))); err != nil || !r.line.DryRun {
			return job.Status{}, err
		}
	}
	switch {
	case r.plan.Guard == settings.Off && r.plan.Daemon:
		return job.Status{}, errors.New("a daemon step needs the guard, which is off: add --x-guard=on")
	case r.plan.Guard == settings.Off:
		return r.untouched("guard is off")
	case r.plan.Guard == settings.Observe && r.plan.Daemon: // what asks for it by name depends on it
		r.plan.Guard, r.plan.OnOOM, r.plan.OnPreempt = settings.On, settings.Warn, settings.Stop
	case r.plan.Guard == settings.Observe && rewrite.IsDaemon(r.line.Slurm, r.plan):
		fmt.Fprintln(os.Stderr, "xbatch: with guard=on this would be a daemon step, and what it starts would outlive it")
	}
	return r.guarded()
}

func (r *request) decide() (err error) {
	for _, a := range r.line.Set {
		if d, _ := settings.Find(a.Name); d.JobOnly {
			return fmt.Errorf("%s is for a whole job: give it to xbatch, or in an #XBATCH line", a.Name)
		}
	}
	if r.plan.Supervised() {
		err = cmp.Or(r.inherit(), r.checkSize())
	} else {
		r.choices, r.defaults, err = r.policy.Decide(r.line)
	}
	r.plan.Settings = r.choices.Settings
	r.plan.Job.OwnOnOOM = r.plan.Job.OwnOnOOM || r.choices.UserGave("on-oom")
	asksIfReady := slices.ContainsFunc(r.line.Set, func(a settings.Assignment) bool { return a.Name == "ready-command" && a.Value != "" })
	switch chosen := r.choices.Origin("daemon") != ""; {
	case !chosen && asksIfReady:
		r.plan.Daemon = true
	case chosen && !r.plan.Daemon:
		r.plan.DaemonCommands = nil
	}
	r.plan.DaemonCommands = r.daemonCommands()
	return err
}

func (r *request) checkSize() error {
	return plan.Plan{Settings: r.choices.Settings, Job: r.plan.Job}.CheckSize(r.choices.Origin)
}

// inherit takes the settings that were frozen when the job was submitted.
func (r *request) inherit() error {
	r.choices = settings.Choices{Settings: r.plan.Settings}
	// The job inherits the variable, and its flags had the last word over that value.
	if text := r.env.Get(settings.OptionsVariable); text != r.plan.Job.Options {
		options, err := settings.ParseOptions(text, true)
		if err != nil {
			return err
		}
		r.choices = r.choices.Apply(options...)
	}
	// Only the batch guard hears of these events. The variable may be meant for a later submission.
	job := r.plan.Settings
	if r.choices.OnPreempt == settings.Checkpoint {
		r.choices.OnPreempt = job.OnPreempt
	}
	r.choices.OnTimeout = job.OnTimeout
	r.choices = r.choices.Apply(r.line.Set...)
	if r.choices.OnTimeout != job.OnTimeout || r.choices.OnPreempt == settings.Checkpoint && job.OnPreempt != settings.Checkpoint {
		return errors.New("on-timeout and on-preempt=checkpoint are for the whole job: give them to xbatch, or in an #XBATCH line")
	}
	words, err := shlex.Split(r.plan.Job.SrunFlags)
	for _, word := range words {
		name, value, attached := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		r.defaults = append(r.defaults, options.Flag{Name: name, Value: value, HasValue: attached})
	}
	return err
}

func (r *request) guarded() (job.Status, error) {
	inAllocation := r.given.Has("jobid")
	if r.plan.Daemon && !inAllocation && !r.line.DryRun {
		return job.Status{}, errors.New("a daemon would die with this step's own allocation: start it inside salloc or a batch job")
	}
	if why := r.obstacle(); why != "" {
		if r.plan.Daemon {
			return job.Status{}, errors.New("this step cannot be a daemon step, because " + why)
		}
		return r.untouched(why)
	}
	daemon := r.plan.Acts() && (inAllocation || r.plan.Daemon) && rewrite.IsDaemon(r.line.Slurm, r.plan)
	if !inAllocation && rewrite.IsDaemon(r.line.Slurm, r.plan) {
		say.Note("what this command starts will die with it: start daemons inside salloc or a batch job")
	}
	if daemon {
		r.plan.Step.Token = ipc.NewName()
		if r.line.DryRun {
			r.plan.Step.Token = "TOKEN"
		}
	}
	// At a terminal srun must be the process that the keys reach, and a person can try again.
	_, ownCode := r.env.Lookup("SLURM_EXIT_ERROR")
	r.plan.Step.OurExitCode = r.plan.Acts() && inAllocation && !ownCode && (daemon || !linux.HasTerminal())

	r.plan.Step.MayAbort = strings.HasPrefix(cmp.Or(r.given.Value("mpi"), r.plan.Site.MPI), "pmix")
	r.plan.Step.AfterKill = r.plan.Supervised() && ipc.Held(r.plan.Job.KillMark())

	if flag, given := r.given.Last("oom-kill-step"); given {
		r.plan.Site.KillsStep = flag.Value != "0"
	}

	if r.given.Has("immediate") { // the user has said how long to wait
		r.plan.LaunchTimeout = 0
	}
	if r.plan.Site.SignalsAll || r.plan.OnPreempt == settings.Stop {
		r.expose()
	}

	step := rewrite.Tasks(r.line.Slurm, r.plan, r.defaults, r.env.Lookup)
	switch env := r.env.With(step.Env...); {
	case r.line.DryRun:
		_, err := fmt.Print(step.String())
		return job.Status{}, err
	case r.missing != nil:
		return job.Status{}, r.missing
	case daemon:
		return startKeeper(r.srun, step.Args, env, r.given.Value("input"))
	case r.plan.Step.OurExitCode:
		return relayTo(launch{srun: r.srun, args: step.Args, env: env, plan: r.plan})
	default:
		return job.Status{}, r.srun.Exec(step.Args, env)
	}
}

// expose tells a job that counts on its grace time that this step will get the TERM anyway.
func (r *request) expose() {
	if r.usesGrace && !r.line.DryRun {
		launch{plan: r.plan, env: r.env}.tell(wire.Exposed)
	}
}

// obstacle says why the tasks cannot be guarded. Otherwise it completes the plan.
func (r *request) obstacle() string {
	if why := rewrite.Obstacle(r.line.Slurm, r.env.Lookup); why != "" {
		return why
	}
	if rewrite.NamesContainer(r.env) {
		return "it runs in a container"
	}
	if _, err := os.Stat(templates.Bash); err != nil {
		return "this machine has no " + templates.Bash
	}
	if !r.plan.Supervised() {
		var err error
		dir := filepath.Dir(r.srun.Path)
		if r.plan.Install, err = r.policy.Locate(dir); err != nil {
			say.Note("the step runs without the guard: " + err.Error())
			return err.Error()
		}
		r.plan.Site = slurm.ReadSite(r.env, dir)
	}
	if r.plan.Site.CountsAddresses && !r.plan.Daemon {
		return "this cluster would kill it for the address space of its guards"
	}
	if _, set := r.env.Lookup("SLURM_TEST_EXEC"); (set || r.plan.Site.TestExec) && !r.resolveCommands() {
		return "srun will not find its command"
	}
	return ""
}

// resolveCommands finds each program here rather than on the nodes, as srun does with test_exec.
func (r *request) resolveCommands() bool {
	line := r.line.Slurm
	for _, c := range line.Components {
		if c.Operand == c.End {
			continue
		}
		path := r.find(line.Args[c.Operand])
		if c.Flags.Has("chdir") && !filepath.IsAbs(line.Args[c.Operand]) || syscall.Access(path, 1) != nil {
			return false
		}
		line.Args[c.Operand] = path
	}
	return true
}

func (r *request) untouched(why string) (job.Status, error) {
	switch {
	case r.line.DryRun || r.line.Explain:
		_, err := fmt.Printf("# untouched: %s\n%s\n", why, shell.Join(append([]string{"srun"}, r.line.Slurm.Args...)))
		return job.Status{}, err
	case r.missing != nil:
		return job.Status{}, r.missing
	}
	args := r.line.Slurm.Args
	// The policy's flags do not depend on the guard, but an MPI launcher knows best.
	if r.plan.Acts() && len(r.line.Slurm.Components) == 1 && !rewrite.IsMPILaunch(r.line.Slurm) {
		args = slices.Concat(r.defaults.Beneath(r.given).Words(), args)
	}
	if !r.line.Slurm.Informs() {
		launch{plan: r.plan, env: r.env}.tell(wire.Launched)
		r.expose()
	}
	// Only srun's status shows a kill on another node. At a terminal srun must be what the keys reach.
	watchesKills := r.plan.Supervised() && r.plan.Guard != settings.Off && r.plan.OnOOM != settings.Warn && !r.plan.Site.CountsAddresses
	if watchesKills && !r.line.Slurm.Informs() && !r.given.Has("pty", "interactive") && !linux.HasTerminal() {
		l := launch{srun: r.srun, args: args, env: r.env, plan: r.plan, bare: true}
		l.tell(wire.Bare)
		return relayTo(l)
	}
	return job.Status{}, r.srun.Exec(args, r.env)
}
