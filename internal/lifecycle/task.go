package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/plan"
	"xbatch/internal/proc"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
)

// moment is how long a task has to die of a TERM before its meaning is worth a request.
const moment = 200 * time.Millisecond

// Where says which task a guard watches.
type Where struct {
	Node     string
	First    bool // the first task of its node
	Restarts int
}

// Task is the state of the guard around one task of a step.
type Task struct {
	core
	where Where
	began time.Time
	done  bool

	ended     bool
	status    proc.Status
	leftovers bool

	term     term
	graceMet bool // the TERM that started a grace time has come
	// fellBack means that the task has had the TERM on which a checkpoint falls back.
	fellBack bool

	stopping, cleared bool
	aborted           bool // for an out-of-memory kill, here or elsewhere
	// unheard means that our report of it may not have reached the batch guard.
	unheard bool
	reports int // under way

	checkpoint taskSave
	daemon     daemon
}

// term is a TERM whose meaning is not known yet.
type term struct {
	pending, asked bool
	again          bool // another came after the question
	since          time.Time
	reach          Reach
	afterDelivery  bool
}

// NewTask returns the state before Started.
func NewTask(p plan.Plan, where Where, memory Memory) Task {
	return Task{core: core{plan: p, memory: memory}, where: where}
}

// Step returns the state after e, and what to do.
func (t Task) Step(now time.Time, e Event) (Task, []Action) {
	if t.done {
		return t, nil
	}
	t.now = now
	switch e := e.(type) {
	case Started:
		t.began = now
		t.do(Launch{})
	case Signalled:
		t.signalled(e.Signal)
	case Answered:
		t.answered(e)
	case Rang:
		t.rang(e.Timer)
	case OOMKilled:
		t.oomKilled()
	case Reported:
		t.reported(e)
	case Delivered:
		t.delivered(e)
	case Progressed:
		t.progressed(e)
	case Ended:
		t.ended, t.status, t.leftovers = true, e.Status, e.Leftovers
	case Cleared:
		t.cleared = true
		t.reportKills(e, " on "+t.where.Node, "killed")
	}
	if t.isDaemon() {
		t.stepDaemon(e)
	}
	t.advance()
	out := t.flush()
	return t, out
}

func (t *Task) signalled(sig syscall.Signal) {
	switch {
	case sig == syscall.SIGTERM && t.plan.Acts():
		t.terminated()
	case sig == Abort && t.plan.Step.AfterKill: // a late copy, which would end an EXIT trap's step
	case sig == Abort:
		t.unheard = false
		t.abort()
	case sig == Warning && t.plan.Acts() && t.plan.Supervised() && t.plan.Checkpoints():
		t.deliver()
	case sig == t.plan.CheckpointSignal && t.checkpoint.told && t.now.Sub(t.checkpoint.delivered) < echo:
		// The script's trap passes on what we have just delivered.
	default:
		t.warned = t.warned || sig == t.plan.Job.OwnSignal || sig == t.plan.CheckpointSignal
		if sig == t.plan.CheckpointSignal {
			t.checkpoint.relayed = t.now
		}
		t.forward(sig)
	}
}

func (t *Task) forward(sig syscall.Signal) {
	if !t.plan.Site.SignalsAll {
		t.do(Forward{Signal: sig})
	}
}

// terminated handles a TERM: the final one, the start of a grace time, or the user's own.
func (t *Task) terminated() {
	if t.stopping {
		return // Slurm sends the final one twice, and a second may cut a save short
	}
	reach := Nobody
	switch {
	case t.plan.Site.SignalsAll:
		reach = Everybody
	case t.plan.OnPreempt == settings.Stop:
		reach = TopOnly
		if !t.term.pending {
			t.forward(syscall.SIGTERM)
		}
	}
	if t.term.pending {
		t.term.again = t.term.asked
		return
	}
	t.term = term{pending: true, since: t.now, reach: reach}
	t.term.afterDelivery = t.plan.OnPreempt == settings.Checkpoint && !t.checkpoint.delivered.IsZero()
	if reach == Nobody {
		t.ask()
	} else {
		t.do(SetTimer{Clock, moment})
	}
}

func (t *Task) ask() {
	if t.term.pending && !t.term.asked {
		t.term.asked = true
		t.do(Ask{})
	}
}

func (t *Task) answered(e Answered) {
	term := t.term
	t.term.pending, t.term.asked = false, false
	grace := e.Err == nil && inGrace(e.Status)
	switch {
	case t.stopping:
		return
	case e.Err == nil && !e.Status.Running:
		t.stop(t.stopTimeout(false, e.Status.Restarts > t.where.Restarts), term.reach)
		return
	case term.reach != Nobody:
	case e.Err != nil && t.now.Sub(term.since)+time.Second+slurm.Patience <= t.plan.Site.KillWait/2:
		// A controller that preempts is often busy. If this is the end, half the time is still left.
		t.term = term
		t.do(SetTimer{Again, time.Second})
		return
	case grace && t.fellBack: // it is repeated after a lost reply, and would cut a save short
	case grace && t.holds(e.Status, term):
		t.beginGrace(e.Status)
	default:
		t.fellBack = grace && term.afterDelivery
		t.warned = t.warned || t.plan.Job.OwnSignal == syscall.SIGTERM
		t.forward(syscall.SIGTERM)
	}
	if term.again {
		t.terminated()
	}
}

// holds reports whether a TERM in a grace time is kept from the task. Only Slurm's own is, and
// that is the first for a step which ran when the grace began. A TERM after a delivery that
// reached nobody is the batch guard falling back on Slurm's way.
func (t *Task) holds(s slurm.Status, term term) bool {
	return t.checkpoint.told || !t.graceMet && !term.afterDelivery && t.began.Before(s.Preempted.Add(2*time.Second))
}

func (t *Task) beginGrace(s slurm.Status) {
	first := !t.graceMet
	t.graceMet = true
	switch {
	case t.plan.OnPreempt == settings.Continue && first:
		t.do(Say{record.Event{Kind: record.Preempted, Text: graceLeft(s, t.now) + "; the step runs on through it on " + t.where.Node}, "grace"})
	case t.plan.OnPreempt == settings.Checkpoint && t.plan.Supervised():
		// The batch guard gives the word, once it has raised the script's gate.
		t.do(SetTimer{Word, reportTime})
	case t.plan.OnPreempt == settings.Checkpoint:
		t.deliver()
	}
}

func (t *Task) report(sig syscall.Signal) {
	if t.plan.Supervised() || sig == StepOOM {
		t.reports++
		t.do(Report{sig})
	}
}

func (t *Task) reported(e Reported) {
	if t.reports--; t.unheard {
		t.do(SetTimer{Reports, reportTime})
	}
	if e.Signal == StepTold {
		t.saveReported(e.Lost)
	}
}

func (t *Task) rang(timer Timer) {
	switch timer {
	case Retell:
		if t.checkpoint.untold && !t.stopping {
			t.report(StepTold)
		}
	case Clock:
		t.ask()
	case Again:
		if !t.stopping {
			t.do(Ask{})
		}
	case Reports:
		t.unheard = false
	case Expiry:
		t.expire()
	case Word: // its listening step must have failed
		if t.checkpoint.delivered.IsZero() && !t.stopping && !t.isDaemon() {
			t.report(StepHeard)
		}
	default: // the batch guard's
	}
}

func (t *Task) oomKilled() {
	what := "a process of this step was killed on " + t.where.Node
	switch {
	case t.aborted:
	case !t.stopsOnOOM():
		t.warnOfOOM(what, "oom")
	case t.stopping:
		t.do(Say{t.oomLine(what, "the step was ending anyway"), "oom"})
	default:
		line := t.oomLine(what, "the step stops on every node")
		line.Cause = record.Memory
		t.do(Say{line, "oom"})
		// srun must not return before the batch guard knows. Its Abort is the receipt.
		t.unheard = true
		t.report(StepOOM)
		t.abort()
	}
}

func (t *Task) abort() {
	if !t.stopping {
		t.aborted = true
		t.stop(t.stopTimeout(true, false), Nobody)
	}
}

func (t *Task) stop(timeout time.Duration, reach Reach) {
	t.stopping = true
	t.do(Teardown{Timeout: timeout, Reach: reach})
}

// advance exits once nothing is left to wait for. What a task leaves behind may serve the other
// tasks of its node, so it is Slurm's to kill.
func (t *Task) advance() {
	switch {
	case t.reports > 0 || t.unheard:
	case t.stopping:
		if t.cleared {
			t.exit()
		}
	case !t.ended || t.checkpoint.untold || t.daemon.holding():
	case t.term.pending && (t.leftovers || t.term.asked):
		t.ask()
	case t.checkpoint.progress.Left == 0:
		t.exit()
	}
}

func (t *Task) exit() {
	status := t.status
	if t.checkpoint.thawed && status.Number() == ExitTerminated { // we ended the shell above the program
		status = t.checkpoint.progress.Worst
	}
	switch {
	case t.aborted:
		status = proc.Status{Code: ExitOOM}
	case t.isDaemon():
		status = t.daemon.outcome
	case t.checkpoint.told && status.OK() && !t.plan.Supervised():
		// Under a batch guard that would trip --kill-on-bad-exit while other ranks still save.
		status.Code = ExitSaved
	}
	t.done = true
	t.do(Exit{status})
}
