package lifecycle

import (
	"cmp"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
)

// taskPhase is how far a task's guard is with its task.
type taskPhase string

const (
	taskRunning  taskPhase = "Running"
	taskEnded    taskPhase = "Ended"    // by itself, and daemons, a save or an answer may be awaited
	taskStopping taskPhase = "Stopping" // its processes are being ended
	taskCleared  taskPhase = "Cleared"  // none is left, and reports may be under way
	taskDone     taskPhase = "Done"
)

var taskPhases = machine[taskPhase]{
	{taskRunning, []taskPhase{taskEnded, taskStopping}},
	{taskEnded, []taskPhase{taskStopping, taskDone}},
	{taskStopping, []taskPhase{taskCleared}},
	{taskCleared, []taskPhase{taskDone}},
}

// abortState says whether a task is ended by the guards, for something here or elsewhere.
type abortState string

const (
	notAborted abortState = "None"
	// unconfirmedAbort is a kill or a failure here, of which the batch guard may not know yet.
	unconfirmedAbort abortState = "Unconfirmed"
	aborted          abortState = "Aborted"
)

var abortStates = machine[abortState]{
	{notAborted, []abortState{unconfirmedAbort, aborted}},
	{unconfirmedAbort, []abortState{aborted}},
}

// Where says which task a guard watches.
type Where struct {
	Node  string
	Rank  int
	First bool // the first task of its node
}

// Task is the state of the guard around one task of a step.
type Task struct {
	core
	where Where
	began time.Time
	phase taskPhase
	// end is the task's, once it has come.
	end   Ended
	abort abortState
	// abortStatus is what an aborted task exits with.
	abortStatus job.Status
	// received is the signals from outside, of which a task may end without having failed.
	received job.SignalSet
	reports  int // under way

	term   term
	grace  graceState
	save   taskSave
	daemon daemon
}

// NewTask returns the state before Started.
func NewTask(p plan.Plan, where Where, memory Memory) Task {
	return Task{
		core: core{plan: p, memory: memory}, where: where, phase: taskPhases.start(), abort: abortStates.start(),
		term: term{state: termStates.start()}, save: taskSave{state: taskSaveStates.start()}, daemon: daemon{state: daemonStates.start()},
	}
}

// Step returns the state after e, and what to do.
func (t Task) Step(now time.Time, e Event) (Task, []Action) {
	if t.phase == taskDone {
		return t, nil
	}
	t.now = now
	if t.handle(e); t.isDaemon() {
		t.handleDaemon(e)
	}
	t.advance()
	out := t.flush()
	return t, out
}

func (t *Task) handle(e Event) {
	switch e := e.(type) {
	case Started:
		t.began = t.now
		t.do(Launch{})
	case Signalled:
		t.signalled(e.Signal)
	case Answered:
		t.answered(e)
	case Rang:
		t.rang(e.Timer)
	case OOMKilled:
		t.oomKilled(e)
	case Triaged:
		t.triaged(e)
	case Overdue:
		t.reportStragglers(e, " on "+t.where.Node, "overdue")
	case Reported:
		t.reported(e)
	case Delivered:
		t.delivered(e)
	case Progressed:
		t.progressed(e)
	case Ended:
		if sig := t.signalAhead(e.Status); sig != 0 && !t.received.Has(sig) {
			t.signalled(sig)
		}
		if t.end = e; t.phase == taskRunning {
			taskPhases.move(&t.phase, taskEnded)
			t.checkFailure()
			t.checkKill()
		}
	case Cleared:
		taskPhases.move(&t.phase, taskCleared)
		t.reportKills(e, " on "+t.where.Node, "killed")
	}
}

func (t *Task) isStopping() bool { return is(t.phase, taskStopping, taskCleared) }

func (t *Task) signalled(sig syscall.Signal) {
	t.received |= job.SetOf(sig)
	switch order := is(sig, wire.Abort, wire.Quit); {
	case sig == syscall.SIGTERM && t.plan.Acts():
		t.terminated()
	case order && t.plan.Step.AfterKill: // a late copy, which would end an EXIT trap's step
	case order && t.daemon.state == released && t.plan.Supervised() && t.abort == notAborted:
		// The script's EXIT trap may need its daemons, which are dismissed after that.
	case order && t.abort == unconfirmedAbort: // it is also the receipt for our report
		abortStates.move(&t.abort, aborted)
	case sig == wire.Abort:
		t.abortAs(aborted, record.Memory, job.Status{Code: wire.ExitOOM})
	case sig == wire.Quit && t.plan.Supervised():
		t.abortAs(aborted, record.Failure, job.Status{Code: wire.ExitTerminated})
	case sig == wire.Quit: // srun gives the highest status, which must be that of the task that failed
		t.abortAs(aborted, record.Failure, job.Status{})
	case t.plan.Acts() && t.plan.Supervised() && (sig == wire.Save || sig == wire.Warning && t.plan.Checkpoints()):
		t.deliver()
	case sig == wire.Save: // it would kill the task
	case sig == t.plan.CheckpointSignal && t.save.wasTold() && t.now.Sub(t.save.delivered) < repeatTime:
		// The script's trap passes on what we have just delivered.
	default:
		if sig == t.plan.CheckpointSignal {
			t.save.forwarded = t.now
		}
		t.forward(sig)
	}
}

func (t *Task) forward(sig syscall.Signal) {
	if !t.plan.Site.SignalsAll {
		t.do(Forward{Signal: sig})
	}
}

func (t *Task) report(sig syscall.Signal) {
	if t.plan.Supervised() || is(sig, wire.StepOOM, wire.StepFailed) {
		t.reports++
		t.do(Report{Signal: sig})
	}
}

func (t *Task) reported(e Reported) {
	if t.reports--; t.abort == unconfirmedAbort {
		t.do(SetTimer{Reports, reportTime})
	}
	if e.Signal == wire.StepTold {
		t.saveReported(e.Lost)
	}
}

func (t *Task) rang(timer Timer) {
	switch timer {
	case Resend:
		if t.save.state == unreported && !t.isStopping() {
			t.report(wire.StepTold)
		}
	case Survive, Retry:
		t.ask()
	case Reports:
		abortStates.move(&t.abort, aborted)
	case Expiry:
		t.expire()
	case Order: // its listening step must have failed
		if is(t.save.state, notAsked, expired) && !t.isStopping() && !t.isDaemon() {
			t.report(wire.StepHeard)
		}
	default: // the batch guard's
	}
}

func (t *Task) abortAs(state abortState, cause record.Cause, status job.Status) {
	if !t.isStopping() {
		abortStates.move(&t.abort, state)
		t.abortStatus = status
		t.stop(Teardown{Timeout: ruleFor(cause).stopTime.timeout(t.plan)})
	}
}

func (t *Task) stop(teardown Teardown) {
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
		t.ask()
	case is(t.term.state, noTerm, passed) && t.save.progress.Left == 0:
		t.exit()
	}
}

// GateRaised reports whether shells must ask before each command. That also keeps a shell which
// dies of TERM from showing its EXIT trap a status of 0.
func (t Task) GateRaised() bool { return t.isStopping() || t.term.state != noTerm || t.save.over() }

// Verdict says what a shell at the gate must do.
func (t Task) Verdict() Verdict {
	if t.abort != notAborted {
		return Verdict{Status: cmp.Or(t.abortStatus.Number(), wire.ExitTerminated)}
	}
	return Verdict{}
}

func (t *Task) exit() {
	status := t.end.Status
	// We have ended the shell above the program, or its recipe says that it ends like this.
	if t.save.over() && is(status.Number(), wire.ExitTerminated, cmp.Or(t.save.progress.Excused, wire.ExitTerminated)) {
		status = t.save.progress.Worst
	}
	switch {
	case t.abort != notAborted:
		status = t.abortStatus
	case t.isDaemon():
		status = t.daemon.outcome
	case t.save.wasTold() && status.OK() && !t.plan.Supervised():
		// Under a batch guard that would trip --kill-on-bad-exit while other ranks still save.
		status.Code = wire.ExitSaved
	}
	taskPhases.move(&t.phase, taskDone)
	t.do(Exit{status})
}
