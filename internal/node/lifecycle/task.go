package lifecycle

import (
	"cmp"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// receiptTime is how long a task waits to hear that the batch guard knows what it has reported.
const receiptTime = 5 * time.Second

// taskPhase is how far a task's guard is with its task.
type taskPhase string

const (
	taskRunning  taskPhase = "Running"
	taskEnded    taskPhase = "Ended"    // by itself, and daemons, a save or an answer may be awaited
	taskStopping taskPhase = "Stopping" // its processes are being ended
	taskCleared  taskPhase = "Cleared"  // none is left, and reports may be under way
	taskDone     taskPhase = "Done"
)

var taskPhases = phases[taskPhase]{
	{taskRunning, []taskPhase{taskEnded, taskStopping}},
	{taskEnded, []taskPhase{taskStopping, taskDone}},
	{taskStopping, []taskPhase{taskCleared}},
	{taskCleared, []taskPhase{taskDone}},
}

// abortState says whether a task is ended by the guards, for something here or elsewhere.
type abortState uint8

const (
	notAborted abortState = iota
	// unconfirmedAbort is a kill or a failure here, of which the batch guard may not know yet.
	unconfirmedAbort
	aborted
)

// Where says which task a guard watches.
type Where struct {
	Node  string
	Rank  int
	First bool // the first task of its node
}

// Task is the state of the guard around one task of a step.
type Task struct {
	*core
	where Where
	began time.Time
	phase taskPhase
	// end is the task's, once it has come.
	end   event.Ended
	abort abortState
	// abortStatus is what an aborted task exits with.
	abortStatus job.Status
	// received is the signals from outside, of which a task may end without having failed.
	received job.SignalSet
	// last is the last of them that could end it.
	last struct {
		signal syscall.Signal
		time   time.Time
	}
	reports int // under way

	kills  killLog
	term   term
	grace  graceState
	save   taskSave
	daemon daemon
}

func newTask(p plan.Plan, where Where, memory news.Memory) *Task {
	c := &core{plan: p, node: where.Node}
	return &Task{core: c, where: where, phase: taskRunning, kills: killLog{core: c, memory: memory}}
}

// Step says what to do about an event.
func (t *Task) Step(now time.Time, e event.Event) []action.Action {
	if t.phase == taskDone {
		return nil
	}
	t.now = now
	t.handle(e)
	if t.isDaemon() {
		t.handleDaemon(e)
	}
	t.advance()
	return t.out.Take()
}

func (t *Task) handle(e event.Event) {
	switch e := e.(type) {
	case event.Started:
		t.began = t.now
		t.do(action.Launch{})
	case event.Signalled:
		t.signalled(e.Signal)
	case event.Answered:
		t.answered(e)
	case event.Rang:
		t.rang(e.Timer)
	case event.OOMKilled:
		t.oomKilled(e)
	case event.Triaged:
		t.triaged(e)
	case event.Overdue:
		t.reportStragglers(e)
	case event.Reported:
		t.reported(e)
	case event.Delivered:
		t.delivered(e)
	case event.Progressed:
		t.progressed(e)
	case event.Ended:
		t.ended(e)
	case event.Cleared:
		taskPhases.move(&t.phase, taskCleared)
		t.reportCleared(e)
	}
}

func (t *Task) ended(e event.Ended) {
	ahead := t.signalAhead(e.Status)
	if ahead != 0 && !t.received.Has(ahead) {
		t.signalled(ahead)
	}
	t.end = e
	if t.phase == taskRunning {
		taskPhases.move(&t.phase, taskEnded)
		t.checkFailure()
		t.checkKill()
	}
}

func (t *Task) isStopping() bool { return is(t.phase, taskStopping, taskCleared) }

// isOrder reports whether a signal tells a task to end.
func isOrder(sig syscall.Signal) bool { return is(sig, wire.Abort, wire.Quit) }

func (t *Task) receive(sig syscall.Signal) {
	t.received |= job.SetOf(sig)
	if !isHarmless(sig) && !job.IsOwn(sig) {
		t.last.signal, t.last.time = sig, t.now
	}
}

func (t *Task) signalled(sig syscall.Signal) {
	t.receive(sig)
	switch {
	case sig == syscall.SIGTERM:
		t.terminated()
	case isOrder(sig):
		t.ordered(sig)
	case t.plan.Supervised() && (sig == wire.Save || sig == wire.Warning && t.plan.Checkpoints()):
		t.deliver()
	case sig == wire.Save: // it would kill the task
	case sig != t.plan.CheckpointSignal:
		t.forward(sig)
	case !t.save.wasAsked() || t.now.Sub(t.save.delivered) >= repeatTime:
		// Otherwise the script's trap is passing on what we have just delivered.
		t.save.forwarded = t.now
		t.forward(sig)
	}
}

func (t *Task) ordered(sig syscall.Signal) {
	switch {
	case t.plan.Step.AfterKill: // a late copy, which would end an EXIT trap's step
	case t.daemon.state == released && t.plan.Supervised() && t.abort == notAborted:
		// The script's EXIT trap may need its daemons, which are dismissed after that.
	case t.abort == unconfirmedAbort: // it is also the receipt for our report
		t.abort = aborted
	case sig == wire.Abort:
		t.abortAs(aborted, record.Memory, job.Status{Code: wire.ExitOOM})
	case t.plan.Supervised():
		t.abortAs(aborted, record.Failure, job.Status{Code: wire.ExitTerminated})
	default: // srun gives the highest status, which must be that of the task that failed
		t.abortAs(aborted, record.Failure, job.Status{})
	}
}

func (t *Task) forward(sig syscall.Signal) {
	if !t.plan.Site.SignalsAll {
		t.do(action.Forward{Signal: sig, SparesRelay: true})
	}
}

func (t *Task) report(sig syscall.Signal) {
	if t.plan.Supervised() || is(sig, wire.StepOOM, wire.StepFailed) {
		t.reports++
		t.do(action.Report{Signal: sig})
	}
}

func (t *Task) reported(e event.Reported) {
	t.reports--
	if t.abort == unconfirmedAbort {
		t.setTimer(action.Reports, receiptTime)
	}
	if e.Signal == wire.StepAsked {
		t.saveReported(e.Lost)
	}
}

func (t *Task) rang(timer action.Timer) {
	switch timer {
	case action.Resend:
		if t.save.state == unreported && !t.isStopping() {
			t.report(wire.StepAsked)
		}
	case action.Survive, action.Retry:
		t.query()
	case action.Reports:
		t.abort = aborted
	case action.Expiry:
		t.expire()
	case action.Order: // its listening step must have failed
		if is(t.save.state, notAsked, expired) && !t.isStopping() && !t.isDaemon() {
			t.report(wire.StepHeard)
		}
	default: // the batch guard's
	}
}

func (t *Task) abortAs(state abortState, cause record.Cause, status job.Status) {
	if !t.isStopping() {
		t.abort, t.abortStatus = state, status
		t.stop(action.Teardown{Timeout: restart.RuleFor(cause).Patience.Timeout(t.plan)})
	}
}

func (t *Task) stop(teardown action.Teardown) {
	taskPhases.move(&t.phase, taskStopping)
	t.do(teardown)
}

// advance exits once nothing is left to wait for. What a task leaves behind may serve the other
// tasks of its node, so it is Slurm's to kill.
func (t *Task) advance() {
	switch {
	case t.reports > 0 || t.abort == unconfirmedAbort:
	case t.phase == taskCleared:
		t.exit()
	case t.phase != taskEnded || t.save.state == unreported || t.isDaemon() && t.daemon.alive:
	case t.term.state == passed && t.end.Leftovers:
		t.query()
	case is(t.term.state, noTerm, passed) && t.save.progress.Left == 0:
		t.exit()
	}
}

// GateRaised reports whether shells must ask before each command. That also keeps a shell which
// dies of TERM from showing its EXIT trap a status of 0.
func (t *Task) GateRaised() bool { return t.isStopping() || t.term.state != noTerm || t.save.isOver() }

// Verdict says what a shell at the gate must do.
func (t *Task) Verdict(Shell) Verdict {
	if t.abort != notAborted {
		return Verdict{Status: cmp.Or(t.abortStatus.Number(), wire.ExitTerminated)}
	}
	return Verdict{}
}

// status is how the task's work has ended. After a save we have ended the shell above the program,
// or its recipe says that it ends like this.
func (t *Task) status() job.Status {
	number := t.end.Status.Number()
	if t.save.isOver() && is(number, wire.ExitTerminated, cmp.Or(t.save.progress.Excused, wire.ExitTerminated)) {
		return t.save.progress.Worst
	}
	return t.end.Status
}

func (t *Task) exit() {
	status := t.status()
	switch {
	case t.abort != notAborted:
		status = t.abortStatus
	case t.isDaemon():
		status = t.daemon.outcome
	case t.save.wasAsked() && status.OK() && !t.plan.Supervised():
		// Under a batch guard that would trip --kill-on-bad-exit while other ranks still save.
		status.Code = wire.ExitSaved
	}
	taskPhases.move(&t.phase, taskDone)
	t.do(action.Exit{Status: status})
}
