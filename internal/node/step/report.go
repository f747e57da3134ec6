package step

import (
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/node/ipc"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/store"
	"xbatch/internal/settings"
)

// killedStatus is srun's when Slurm has killed its step.
const killedStatus = 128 + int(syscall.SIGKILL)

// killWatch is what was known at the start of a step whose guards cannot report an out-of-memory kill. Either
// it has none, or the kernel or Slurm kills them with their tasks.
type killWatch struct {
	kernelKills int
	log         jobLog
}

func (l launch) reportsKills() bool {
	return l.plan.Supervised() && l.plan.Guard != settings.Off && l.plan.OnOOM != settings.Warn
}

// missesKernelKills reports whether no guard would outlive a kill by the kernel.
func (l launch) missesKernelKills() bool { return l.plan.Site.KillsStep || l.bare }

func (l launch) watchKills() (w killWatch) {
	if l.reportsKills() && l.missesKernelKills() {
		w.kernelKills = procfs.JobKills()
	}
	if l.reportsKills() && l.plan.Site.PollsMemory {
		w.log = followLog(jobLogPath(l.env))
	}
	return w
}

// reportKill speaks for the guards of a step that has ended with status.
func (l launch) reportKill(w killWatch, status job.Status) {
	if !l.reportsKills() {
		return
	}
	byKernel := status.Code == 1 && l.missesKernelKills() && l.kernelKilled(w)
	bySlurm := status.Code == killedStatus && w.log.awaitMemoryKill(noticeTime)
	if byKernel || bySlurm {
		// From another node this fails, and that step's own failure has to do.
		_ = ipc.Send(l.plan.Job.Socket, wire.Message{Signal: killSignal(l.plan)})
	}
}

func (l launch) kernelKilled(w killWatch) bool {
	if l.bare && l.hasRecordedKill() {
		return false
	}
	if procfs.JobKills() > w.kernelKills {
		return true
	}
	// What Slurm remembers of a restarted job may be an earlier attempt's kill.
	mayBeOld := job.In(l.env).Restarts > 0 && l.plan.Job.KilledBefore
	return !mayBeOld && l.client().RanOutOfMemory(l.jobAddress())
}

// killSignal is what a task's guard would have sent.
func killSignal(p plan.Plan) syscall.Signal {
	if p.Triages() && p.Acts() {
		return wire.StepLost
	}
	return wire.StepOOM
}

// hasRecordedKill reports whether a guard has dealt with a kill in this attempt. The counts are the whole
// job's, so after one that the job has survived they say nothing of this step.
func (l launch) hasRecordedKill() bool {
	return slices.ContainsFunc(l.recorded(), func(e record.Event) bool { return e.Kind == record.OutOfMemory })
}

func (l launch) record() store.File {
	name := l.plan.RecordName(l.jobAddress(), l.env)
	return store.For(l.plan.Install.RecordDir, l.env.Get("SLURM_CLUSTER_NAME"), name)
}

func (l launch) attempt() int { return job.In(l.env).Restarts + 1 }

// recorded returns the events of this attempt.
func (l launch) recorded() []record.Event {
	events, _ := bounded.Call(noticeTime, l.record().Read) // a home that hangs must not hold up the script
	return slices.DeleteFunc(events, func(e record.Event) bool {
		return e.Submission != l.plan.Job.Submission || e.Attempt != l.attempt()
	})
}

// reportFailure says why a step has failed of which its tasks' guards may have said nothing, in a job that
// could come back for that. A signal from outside must not bring it back.
func (l launch) reportFailure(status job.Status, began time.Time) {
	sig, isInterrupted := interruption(l.plan, l.bare, status)
	if !isInterrupted || !l.plan.Job.ComesBack {
		return
	}
	failures := slices.DeleteFunc(l.recorded(), func(e record.Event) bool {
		return e.Kind != record.TaskFailed || e.Time.Before(began)
	})
	step := wire.Step{Outcome: wire.Interrupted, Signal: sig}
	m := wire.Message{Step: &step}
	switch {
	case slices.ContainsFunc(failures, func(e record.Event) bool { return e.Cause != "" }):
		m = wire.Message{Signal: wire.StepFailed} // MPI may have killed the step before its guard could report
	case len(failures) > 0: // that signal was the task's own doing, as with timeout
		return
	case sig == syscall.SIGKILL || sig == 0: // as for a lost node, which gives 137 or 1
		step.LostNodes = l.lostNodes()
	}
	_ = ipc.Send(l.plan.Job.Socket, m) // from another node this fails, and the script's status has to do
}

// lostNodes counts those that Slurm has taken from the job, as under --no-kill.
func (l launch) lostNodes() int {
	had, _ := strconv.Atoi(l.env.Get("SLURM_JOB_NUM_NODES")) // without it nothing is known
	if had < 2 {
		return 0
	}
	has, err := l.client().NodeCount(l.jobAddress())
	if err != nil {
		return 0
	}
	return max(had-has, 0)
}

// faults are the signals that a program brings upon itself.
var faults = job.SetOf(
	syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGILL, syscall.SIGFPE, syscall.SIGABRT,
	syscall.SIGTRAP, syscall.SIGSYS, syscall.SIGPIPE, syscall.SIGXCPU, syscall.SIGXFSZ,
)

// interruption reports whether srun's status is the work of a signal from outside, and of which if that shows.
func interruption(p plan.Plan, bare bool, status job.Status) (syscall.Signal, bool) {
	sig := syscall.Signal(status.Number() - 128)
	if 0 < sig && sig < syscall.SIGSYS && !faults.Has(sig) {
		return sig, true
	}
	// A task that fails by itself has the job stopped before its srun returns, unless it starts a daemon.
	wouldHaveStopped := !bare && p.StopsOnFailure() && p.Step.Token == ""
	isUnexplained := wouldHaveStopped && !p.Step.MayAbort && !isSrunsError(p.Step, status)
	return 0, isUnexplained && !status.OK() && status.Code != wire.ExitSaved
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

// tell lets the batch guard know of a launch, where that matters to it. From another node it
// cannot, and then the job has had a step already.
func (l launch) tell(outcome wire.Outcome) {
	alwaysMatters := slices.Contains([]wire.Outcome{wire.Exposed, wire.Bare, wire.Unmetered, wire.Terminated}, outcome)
	mayBeNodes := outcome == wire.Refused && l.plan.SpareNodes > 0
	if l.plan.Supervised() && (alwaysMatters || mayBeNodes || l.attempt() > 1) {
		step := wire.Step{Outcome: outcome, PID: os.Getpid(), Parent: os.Getppid()}
		_ = ipc.Send(l.plan.Job.Socket, wire.Message{Step: &step})
	}
}
