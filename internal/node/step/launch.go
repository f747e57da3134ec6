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
	"xbatch/internal/node/ipc"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/store"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
	"xbatch/rewrite"
)

// slowFailure divides srun's errors. It waits at least a second for a controller before it gives
// up, and refuses a bad request in milliseconds.
const slowFailure = 900 * time.Millisecond

// harmless are the signals that do not end srun.
var harmless = job.SetOf(syscall.SIGCONT, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGURG)

// launch is one step, to be started exactly once.
type launch struct {
	srun slurm.Program
	args []string
	env  job.Env
	plan plan.Plan
	// caught knows the signals that srun is to start with ignored, as under nohup.
	caught      linux.Caught
	killsBefore int
	// bare means that the tasks have no guard.
	bare bool
}

// relayTo runs the step as if this process were srun.
func relayTo(l launch) (job.Status, error) {
	l.caught = linux.Catch()
	if l.caught.Ignored.Has(syscall.SIGINT) {
		signal.Ignore(proctree.BackgroundSignal)
	}
	status, err := l.run([]uintptr{0, 1, 2}, l.caught.Signals)
	l.reportTerm(status)
	return status, err
}

// run starts srun, and again while it fails for want of the controller. Its stderr stays its own,
// so that the order of the job's output holds, and so we go by its status and not its words.
func (l launch) run(files []uintptr, signals <-chan os.Signal) (job.Status, error) {
	deadline, doubted := time.Now().Add(l.plan.LaunchTimeout), false
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // for madeStep; only an emulator refuses
	if l.plan.Site.KillsStep || l.bare {
		l.killsBefore = procfs.JobKills()
	}
	for pause := time.Second; ; pause = min(2*pause, 15*time.Second) {
		began := time.Now()
		status, signalled, err := l.once(files, signals)
		if err != nil {
			return status, err
		}
		failed := job.Status{Code: 1}
		if ours := l.plan.Step.OurExitCode && status.Code == rewrite.LaunchFailed; !ours || madeStep() {
			l.tell(wire.Launched)
			l.reportKill(status)
			if ours && !l.plan.Step.MayAbort { // srun has failed after all, as for a file that it cannot open
				status = failed
			}
			return status, nil
		}
		if signalled {
			return failed, nil
		}
		outcome, again := wire.Refused, false
		if time.Since(began) >= slowFailure {
			switch info, err := slurm.NewClient(l.env, l.plan.Install.SlurmDir).Status(l.job()); {
			case errors.Is(err, job.ErrAway):
				outcome, again = wire.Away, true
			case !doubted: // the controller may have come back just now, which is worth one more try
				again, doubted = err == nil && info.Running, true
			}
		}
		if !again || time.Now().Add(pause).After(deadline) {
			l.tell(outcome)
			return failed, nil
		}
		linux.WriteAll(int(files[2]), []byte("xbatch: no task has started, so the step is tried again in "+settings.FormatDuration(pause)+"\n"))
		if sig := sleep(pause, signals); sig != 0 {
			return job.Status{Signal: sig}, nil
		}
	}
}

// madeStep reports whether the srun that has just ended got as far as a step. Its status cannot
// tell, since an MPI abort may have any. But srun forks a helper once it has a step, and leaves that
// behind for us to inherit.
func madeStep() bool {
	return slices.ContainsFunc(procfs.Children(os.Getpid()), func(pid int) bool { return procfs.StateOf(pid).Name == "srun" })
}

func (l launch) job() string {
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
	// In a group of its own, srun does not get a signal to ours twice.
	var pid int
	l.caught.Ignoring(l.caught.Ignored, func() { pid, err = l.srun.Start(l.args, env, files, true) })
	if err != nil {
		return status, false, err
	}
	stop := linux.Relay(pid, signals)
	status = linux.Wait(pid)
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

// reportKill speaks for a step that has no guards, or whose guards the kernel has killed. srun then exits with 1.
func (l launch) reportKill(status job.Status) {
	if status.Code != 1 || !l.plan.Site.KillsStep && !l.bare || !l.plan.Supervised() || l.plan.OnOOM == settings.Warn {
		return
	}
	if l.bare && l.hadKill() {
		return
	}
	// What Slurm remembers of a restarted job may be an earlier attempt's kill.
	first := job.In(l.env).Restarts == 0 || l.plan.Install.Format >= 2 && !l.plan.Job.KilledBefore
	if procfs.JobKills() > l.killsBefore || first && slurm.NewClient(l.env, l.plan.Install.SlurmDir).RanOutOfMemory(l.job()) {
		// From another node this fails, and that step's own failure has to do.
		_ = ipc.Send(l.plan.Job.Socket, l.wordOfKill())
	}
}

// reportTerm lets the batch guard hold the step's pipe before our end closes it.
func (l launch) reportTerm(status job.Status) {
	if status.Code != wire.ExitTerminated {
		return
	}
	stdout := procfs.DescriptorOf(os.Getpid(), 1)
	if proctree.IsPipe(stdout.Target) || stdout.IsFIFO() {
		l.tell(wire.Terminated)
	}
}

func (l launch) wordOfKill() wire.Message {
	if l.plan.Triages() && l.plan.Acts() && l.plan.Install.Format >= 3 {
		return wire.Message{Signal: wire.StepLost}
	}
	return wire.Message{Signal: wire.StepOOM}
}

// hadKill reports whether a guard has dealt with a kill in this attempt. The counts are the whole
// job's, so after one that the job has survived they say nothing of this step.
func (l launch) hadKill() bool {
	file := store.For(l.plan.Install.RecordDir, l.env.Get("SLURM_CLUSTER_NAME"), l.plan.RecordName(l.job(), l.env))
	return slices.ContainsFunc(file.Read(), func(e record.Event) bool {
		return e.Kind == record.OutOfMemory && e.Submission == l.plan.Job.Submission && e.Attempt == job.In(l.env).Restarts+1
	})
}

// tell lets the batch guard know of a launch, where that matters to it. From another node it
// cannot, and then the job has had a step already.
func (l launch) tell(outcome wire.Outcome) {
	matters := job.In(l.env).Restarts > 0 || slices.Contains([]wire.Outcome{wire.Exposed, wire.Bare, wire.Terminated}, outcome)
	if l.plan.Supervised() && matters {
		_ = ipc.Send(l.plan.Job.Socket, wire.Message{Step: &wire.Step{Outcome: outcome, PID: os.Getpid(), Parent: os.Getppid()}})
	}
}
