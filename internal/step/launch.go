package step

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"time"

	"xbatch/internal/lifecycle"
	"xbatch/internal/link"
	"xbatch/internal/plan"
	"xbatch/internal/proc"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
	"xbatch/rewrite"
)

// slowFailure divides srun's errors. It waits at least a second for a controller before it gives
// up, and refuses a bad request in milliseconds.
const slowFailure = 900 * time.Millisecond

// harmless are the signals that do not end srun.
var harmless = proc.SetOf(syscall.SIGCONT, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGURG)

// launch is one step, to be started exactly once.
type launch struct {
	srun slurm.Program
	args []string
	env  proc.Env
	plan plan.Plan
	// ignored are the signals that srun is to start with ignored, as under nohup.
	ignored proc.SignalSet
}

// relayTo runs the step as if this process were srun.
func relayTo(l launch) (proc.Status, error) {
	caught, err := proc.Catch()
	if err != nil {
		return proc.Status{}, l.srun.Exec(l.args, l.env)
	}
	l.ignored = caught.Ignored
	return l.run([]uintptr{0, 1, 2}, caught.Signals)
}

// run starts srun, and again while it fails for want of the controller. Its stderr stays its own,
// so that the order of the job's output holds, and so we go by its status and not its words.
func (l launch) run(files []uintptr, signals <-chan os.Signal) (proc.Status, error) {
	deadline, doubted := time.Now().Add(l.plan.LaunchTimeout), false
	for pause := time.Second; ; pause = min(2*pause, 15*time.Second) {
		began := time.Now()
		status, signalled, err := l.once(files, signals)
		if err != nil || !l.plan.Step.OurExitCode || status.Code != rewrite.LaunchFailed {
			l.tell(link.Launched)
			l.reportKill(status)
			return status, err
		}
		failed := proc.Status{Code: 1}
		if signalled {
			return failed, nil
		}
		outcome, again := link.Refused, false
		if time.Since(began) >= slowFailure {
			switch job, err := slurm.NewClient(l.env, l.plan.Install.SlurmDir).Status(l.job()); {
			case errors.Is(err, slurm.ErrAway):
				outcome, again = link.Away, true
			case !doubted: // the controller may have come back just now, which is worth one more try
				again, doubted = err == nil && job.Running, true
			}
		}
		if !again || time.Now().Add(pause).After(deadline) {
			l.tell(outcome)
			return failed, nil
		}
		proc.WriteAll(int(files[2]), []byte("xbatch: no task has started, so the step is tried again in "+settings.FormatDuration(pause)+"\n"))
		if sig := sleep(pause, signals); sig != 0 {
			return proc.Status{Signal: sig}, nil
		}
	}
}

func (l launch) job() string {
	if l.plan.Supervised() {
		return l.plan.Job.Address
	}
	return slurm.JobIn(l.env).Address
}

// once also reports whether srun was told to stop.
func (l launch) once(files []uintptr, signals <-chan os.Signal) (status proc.Status, signalled bool, err error) {
	env := l.env
	if l.plan.Step.OurExitCode {
		env = env.With("SLURM_EXIT_ERROR=" + strconv.Itoa(rewrite.LaunchFailed))
	}
	// In a group of its own, srun does not get a signal to ours twice.
	var pid int
	proc.Ignoring(l.ignored, func() { pid, err = l.srun.Start(l.args, env, files, true) })
	if err != nil {
		return status, false, err
	}
	stop := proc.Relay(pid, signals)
	status = proc.Wait(pid)
	return status, stop()&^harmless != 0, nil
}

// sleep returns early with a signal that would have ended srun.
func sleep(length time.Duration, signals <-chan os.Signal) syscall.Signal {
	for over := time.After(length); ; {
		select {
		case <-over:
			return 0
		case sig := <-signals:
			if !harmless.Has(sig.(syscall.Signal)) {
				return sig.(syscall.Signal)
			}
		}
	}
}

// reportKill speaks for guards that the kernel has killed with their step.
func (l launch) reportKill(status proc.Status) {
	if status.OK() || !l.plan.Site.KillsStep || !l.plan.Supervised() || l.plan.OnOOM == settings.Warn {
		return
	}
	if slurm.NewClient(l.env, l.plan.Install.SlurmDir).RanOutOfMemory(l.job()) {
		// From another node this fails, and that step's own failure has to do.
		_, _ = link.Call(l.plan.Job.Socket, 5*time.Second, link.Signal, strconv.Itoa(int(lifecycle.StepOOM)))
	}
}

// tell lets the batch guard know of a launch, where that matters to it. From another node it
// cannot, and then the job has had a step already.
func (l launch) tell(outcome string) {
	matters := slurm.JobIn(l.env).Restarts > 0 || outcome == link.Exposed
	if l.plan.Supervised() && matters {
		// A keeper's parent is the srun that the script called.
		_, _ = link.Call(l.plan.Job.Socket, 5*time.Second, link.Step, outcome, strconv.Itoa(os.Getpid()), strconv.Itoa(os.Getppid()))
	}
}
