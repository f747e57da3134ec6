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
	"time"

	"golang.org/x/sys/unix"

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

// orderTime is the longest that a step waits for an order to the others, since an EXIT trap may have little time.
const orderTime = 10 * time.Second

// Policy decides for a step outside a guarded job.
type Policy interface {
	// Decide returns the settings, with those on the line applied, and the default flags.
	Decide(line xflag.Line) (settings.Choices, options.Flags, error)
	// Locate finds the guard.
	Locate(slurmDir string) (plan.Install, error)
	// IsOwnGuard reports whether dir holds the guard of this build.
	IsOwnGuard(dir string) bool
	// OffSwitch is that of this installation.
	OffSwitch() plan.OffSwitch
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
	inherited, err := plan.Unpack(r.env.Get(plan.JobVariable))
	if err == nil && inherited.Job.ID == r.env.Get("SLURM_JOB_ID") {
		r.plan = inherited
		r.usesGrace = inherited.OnPreempt != settings.Stop
	}
	r.srun, r.missing = slurm.FindSrun(r.plan.Install.Srun, r.plan.Install.SlurmDir, r.env)
	if r.srun.Again {
		return job.Status{}, r.srun.Exec(args, r.env)
	}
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
	r.awaitOrder()
	offFile := linux.FirstExisting(r.offSwitch().Files())
	if offFile != "" {
		r.plan.Guard, r.plan.OnFailure = settings.Off, settings.Ignore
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
		return r.plain("it is no step of a guarded job")
	case offFile != "":
		return r.switchedOff(offFile)
	}
	if err := r.decide(); err != nil {
		return job.Status{}, err
	}
	if r.repeats() && !r.given.Has("jobid") {
		return job.Status{}, errRepeatsOutside
	}
	if err := r.confine(); err != nil {
		return job.Status{}, err
	}
	r.plan.Step.TimeLimit = options.TimeLimit(r.given.Value("time"))
	if r.line.Explain {
		if err := r.explain(); err != nil || !r.line.DryRun {
			return job.Status{}, err
		}
	}
	switch {
	case r.plan.Guard == settings.Off && r.plan.Daemon:
		return job.Status{}, errors.New("a daemon step needs the guard, which is off: add --x-guard=on")
	case r.plan.Guard == settings.Off:
		return r.untouched("guard is off")
	case r.plan.Guard == settings.Observe && r.plan.Daemon: // what requests it by name depends on it
		r.plan.Guard, r.plan.OnOOM, r.plan.OnPreempt = settings.On, settings.Warn, settings.Stop
	case r.plan.Guard == settings.Observe && rewrite.IsDaemon(r.line.Slurm, r.plan):
		fmt.Fprintln(os.Stderr,
			"xbatch: with guard=on this would be a daemon step, and what it starts would outlive it")
	}
	return r.guarded()
}

// awaitOrder holds back a step that starts while the others are being told to end. That signal goes to the whole
// job, and would kill a task whose guard has yet to start.
func (r *request) awaitOrder() {
	end := time.Now().Add(orderTime)
	for r.plan.Supervised() && ipc.Held(r.plan.Job.OrderSocket()) && time.Now().Before(end) {
		time.Sleep(20 * time.Millisecond)
	}
}

func (r *request) explain() error {
	base := "default"
	if r.plan.Supervised() {
		base = "the job"
	}
	_, err := fmt.Print(xflag.Explain(r.choices, base, r.defaults.Beneath(r.given)))
	return err
}

var errOwnAllocation = errors.New(
	"a daemon would die with this step's own allocation: start it inside salloc or a batch job")

func (r *request) guarded() (job.Status, error) {
	inAllocation := r.given.Has("jobid")
	if r.plan.Daemon && !inAllocation && !r.line.DryRun {
		return job.Status{}, errOwnAllocation
	}
	why := r.obstacle()
	switch {
	case why != "" && r.plan.Daemon:
		return job.Status{}, errors.New("this step cannot be a daemon step, because " + why)
	case why != "":
		return r.untouched(why)
	}
	startsDaemon := rewrite.IsDaemon(r.line.Slurm, r.plan)
	if startsDaemon && !inAllocation {
		say.Note("what this command starts will die with it: start daemons inside salloc or a batch job")
	}
	isDaemonStep := startsDaemon && r.plan.Acts() && (inAllocation || r.plan.Daemon)
	r.planStep(isDaemonStep, inAllocation)
	if r.plan.Site.SignalsAll || r.plan.OnPreempt == settings.Stop {
		r.expose()
	}

	if r.repeats() && !isDaemonStep && !r.line.DryRun && r.missing == nil {
		return repeat(r.try)
	}
	step := rewrite.Tasks(r.line.Slurm, r.plan, r.defaults, r.env.Lookup)
	env := r.env.With(step.Env...)
	switch {
	case r.line.DryRun:
		_, err := fmt.Print(step.String())
		return job.Status{}, err
	case r.missing != nil:
		return job.Status{}, r.missing
	case isDaemonStep:
		return startKeeper(r.srun, step.Args, env, r.given.Value("input"))
	case r.plan.Step.OurExitCode:
		return relayTo(launch{srun: r.srun, args: step.Args, env: env, plan: r.plan})
	default:
		return job.Status{}, r.srun.Exec(step.Args, env)
	}
}

// try is one launch of a step that is run again after a failure.
func (r *request) try(name string) launch {
	p := r.plan
	p.Step.Try = name
	step := rewrite.Tasks(r.line.Slurm, p, r.defaults, r.env.Lookup)
	env := r.env.With(step.Env...)
	return launch{srun: r.srun, args: step.Args, env: env, plan: p, isAtTerminal: linux.HasTerminal()}
}

// planStep adds to the plan what holds for this step alone.
func (r *request) planStep(isDaemonStep, inAllocation bool) {
	step := &r.plan.Step
	switch {
	case isDaemonStep && r.line.DryRun:
		step.Token = "TOKEN"
	case isDaemonStep:
		step.Token = ipc.NewName()
	}
	// At a terminal srun must be the process that the keys reach, and a person can try again.
	_, ownCode := r.env.Lookup("SLURM_EXIT_ERROR")
	step.OurExitCode = r.plan.Acts() && inAllocation && !ownCode && (isDaemonStep || !linux.HasTerminal())
	step.MayAbort = strings.HasPrefix(cmp.Or(r.given.Value("mpi"), r.plan.Site.MPI), "pmix")
	step.AfterKill = r.plan.Supervised() && ipc.Held(r.plan.Job.KillSocket())

	if flag, given := r.given.Last("oom-kill-step"); given {
		r.plan.Site.KillsStep = flag.Value != "0"
	}
	if r.given.Has("immediate") { // the user has said how long to wait
		r.plan.LaunchTimeout = 0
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
	why := rewrite.Obstacle(r.line.Slurm, r.env.Lookup)
	if why != "" {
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
		r.plan.Install, err = r.policy.Locate(dir)
		if err != nil {
			say.Note("the step runs without the guard: " + err.Error())
			return err.Error()
		}
		r.plan.Site = slurm.ReadSite(r.env, dir)
	}
	if r.plan.Site.CountsAddresses && !r.plan.Daemon {
		return "this cluster would kill it for the address space of its guards"
	}
	_, testsExec := r.env.Lookup("SLURM_TEST_EXEC")
	if (testsExec || r.plan.Site.TestExec) && !r.resolveCommands() {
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
		if c.Flags.Has("chdir") && !filepath.IsAbs(line.Args[c.Operand]) || unix.Access(path, unix.X_OK) != nil {
			return false
		}
		line.Args[c.Operand] = path
	}
	return true
}

func (r *request) untouched(why string) (job.Status, error) {
	switch {
	case r.line.DryRun || r.line.Explain:
		command := append([]string{"srun"}, r.line.Slurm.Args...)
		_, err := fmt.Printf("# untouched: %s\n%s\n", why, shell.Join(command))
		return job.Status{}, err
	case r.missing != nil:
		return job.Status{}, r.missing
	}
	args := r.line.Slurm.Args
	// The policy's flags do not depend on the guard, but an MPI launcher knows best.
	if r.plan.Acts() && len(r.line.Slurm.Components) == 1 && !rewrite.IsMPILaunch(r.line.Slurm) {
		args = slices.Concat(r.defaults.Beneath(r.given).Words(), args)
	}
	l := launch{srun: r.srun, args: args, env: r.env, plan: r.plan, bare: true}
	if !r.line.Slurm.Informs() {
		l.tell(wire.Launched)
		r.expose()
		if r.plan.Summary {
			l.tell(wire.Unmetered)
		}
	}
	l.isMPIs = rewrite.IsMPILaunch(r.line.Slurm)
	repeats := r.repeats() && !r.given.Has("pty", "interactive")
	if !repeats && !r.watches(l) {
		return job.Status{}, r.srun.Exec(args, r.env)
	}
	if l.reportsKills() {
		l.tell(wire.Bare)
	}
	if repeats {
		l.isAtTerminal = linux.HasTerminal()
		return repeat(func(string) launch { return l })
	}
	return relayTo(l)
}

// watches reports whether to stay beside an srun whose tasks have no guard. Only its status shows a kill
// on another node, or a signal from outside. At a terminal srun must be what the keys reach.
func (r *request) watches(l launch) bool {
	statusMatters := l.reportsKills() || r.plan.Job.ComesBack
	if !statusMatters || r.plan.Site.CountsAddresses || r.line.Slurm.Informs() {
		return false
	}
	return !r.given.Has("pty", "interactive") && !linux.HasTerminal()
}
