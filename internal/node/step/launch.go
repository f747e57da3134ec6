package step

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
	"xbatch/rewrite"
)

// slowFailure divides srun's errors. It waits at least a second for a controller before it gives
// up, and refuses a bad request in milliseconds.
const slowFailure = 900 * time.Millisecond

// harmless are the signals that do not end srun.
var harmless = job.SetOf(syscall.SIGCONT, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGURG)

// keys are those that a terminal sends to a whole group.
var keys = job.SetOf(syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGWINCH)

// launch is one step, to be started exactly once.
type launch struct {
	srun slurm.Program
	args []string
	env  job.Env
	plan plan.Plan
	// caught knows the signals that srun is to start with ignored, as under nohup.
	caught linux.Caught
	// bare means that the tasks have no guard.
	bare bool
	// isMPIs means that it starts the daemons of an mpirun, and isAtTerminal that the keys must reach srun.
	isMPIs, isAtTerminal bool
}

// relayTo runs the step as if this process were srun.
func relayTo(l launch) (job.Status, error) {
	l.caught = catch()
	status, signalled, err := l.run([]uintptr{0, 1, 2}, l.caught.Signals)
	if l.bare && !signalled && l.plan.OnFailure == settings.Restart && hasFailedBare(l, status) {
		l.reportOwnFailure(status)
	}
	l.reportTerm(status)
	return status, err
}

func catch() linux.Caught {
	caught := linux.Catch()
	if caught.Ignored.Has(syscall.SIGINT) {
		signal.Ignore(proctree.BackgroundSignal)
	}
	return caught
}

// run starts srun, and again while it fails for want of the controller. Its stderr stays its own,
// so that the order of the job's output holds, and so we go by its status and not its words.
// signalled means that it was told to stop, or has met its own time limit.
func (l launch) run(files []uintptr, signals <-chan os.Signal) (status job.Status, signalled bool, err error) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // for madeStep; only an emulator refuses
	tries := retries{deadline: time.Now().Add(l.plan.LaunchTimeout)}
	kills := l.watchKills()
	for {
		began := time.Now()
		status, signalled, err := l.once(files, signals)
		if err != nil {
			return status, false, err
		}
		if !isSrunsError(l.plan.Step, status) || madeStep() {
			l.tell(wire.Launched)
			l.reportKill(kills, status)
			signalled = signalled || l.plan.Step.HasTimedOut(time.Since(began))
			if !signalled {
				l.reportFailure(status, began)
			}
			return statusOfStep(l.plan.Step, status), signalled, nil
		}
		if signalled {
			return srunFailed, true, nil
		}
		failure := l.diagnose(time.Since(began))
		pause, again := tries.after(failure, time.Now())
		if !again {
			l.tell(failure.outcome())
			return srunFailed, false, nil
		}
		note := "xbatch: no task has started, so the step is tried again in " + settings.FormatDuration(pause) + "\n"
		linux.WriteAll(int(files[2]), []byte(note))
		interruption := sleep(pause, signals)
		if interruption != 0 {
			return job.Status{Signal: interruption}, true, nil
		}
	}
}

// srunFailed is what srun gives for its own errors when we do not request another status.
var srunFailed = job.Status{Code: 1}

func isSrunsError(step plan.Step, status job.Status) bool {
	return step.OurExitCode && status.Code == rewrite.LaunchFailed
}

// statusOfStep is what plain srun would have given for a step that it has made. It may fail even then, as
// for a file that it cannot open.
func statusOfStep(step plan.Step, status job.Status) job.Status {
	if isSrunsError(step, status) && !step.MayAbort {
		return srunFailed
	}
	return status
}

// diagnose finds out why an srun that ran for that long has made no step.
func (l launch) diagnose(took time.Duration) launchFailure {
	if took < slowFailure {
		return refused
	}
	info, err := l.client().Status(l.jobAddress())
	switch {
	case errors.Is(err, job.ErrAway):
		return controllerAway
	case err == nil && info.Running:
		return unexplained
	}
	return refused
}

// madeStep reports whether the srun that has just ended got as far as a step. Its status cannot
// tell, since an MPI abort may have any. But srun forks a helper once it has a step, and leaves that
// behind for us to inherit.
func madeStep() bool {
	isSrun := func(pid int) bool { return procfs.StateOf(pid).Name == "srun" }
	return slices.ContainsFunc(procfs.Children(os.Getpid()), isSrun)
}

func (l launch) client() slurm.Client { return slurm.NewClient(l.env, l.plan.Install.SlurmDir) }

func (l launch) jobAddress() string {
	if l.plan.Supervised() {
		return l.plan.Job.Address
	}
	return job.In(l.env).Address
}

// once also reports whether srun was told to stop.
func (l launch) once(files []uintptr, signals <-chan os.Signal) (status job.Status, signalled bool, err error) {
	env := l.env
	if l.plan.Step.OurExitCode {
		env = env.With("SLURM_EXIT_ERROR=" + strconv.Itoa(rewrite.LaunchFailed))
	}
	// In a group of its own, srun does not get a signal to ours twice. But there it could not read a terminal.
	var pid int
	isApart := !l.isAtTerminal
	l.caught.Ignoring(l.caught.Ignored, func() { pid, err = l.srun.Start(l.args, env, files, isApart) })
	if err != nil {
		return status, false, err
	}
	var shared job.SignalSet
	if l.isAtTerminal {
		shared = keys
	}
	stop := linux.Relay(pid, signals, shared)
	status = linux.Wait(pid)
	return status, stop()&^harmless != 0, nil
}

// sleep returns early with a signal that would have ended srun.
func sleep(length time.Duration, signals <-chan os.Signal) syscall.Signal {
	over := time.After(length)
	for {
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
