package lifecycle

import (
	"fmt"
	"syscall"
	"time"

	"xbatch/internal/plan"
	"xbatch/internal/proc"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
)

type phase uint8

const (
	running    phase = iota // or the script has ended, and something must be waited for
	clearing                // the remaining processes are being ended
	concluding              // none is left, and the job's fate is being settled
	done
)

// question is why the controller is asked.
type question struct {
	asked bool
	// term is a TERM whose meaning depends on the answer.
	term, termToEveryone bool
	warning              bool
}

// Batch is the state of the guard around a job's script.
type Batch struct {
	core
	past  record.Past
	gated bool // the script has the prelude's traps
	began time.Time
	phase phase

	// An answer may be older than what happened while it was awaited, so that waits for the next.
	pending, next question

	ended  bool
	status proc.Status

	final bool // Slurm is ending the job
	// doubt means that a TERM was passed on without knowing whether it was the final one.
	doubt       bool
	interrupted *Interrupted

	grace time.Time // when it began
	// exposed means that a step may have had the grace time's TERM, and so have been cut short.
	exposed bool

	limit  limit
	save   save
	oom    oom
	launch launch
	fate   fate
}

// NewBatch returns the state before Started.
func NewBatch(p plan.Plan, past record.Past, memory Memory, gated bool) Batch {
	return Batch{core: core{plan: p, memory: memory}, past: past, gated: gated}
}

// Step returns the state after e, and what to do.
func (b Batch) Step(now time.Time, e Event) (Batch, []Action) {
	if b.phase == done {
		return b, nil
	}
	b.now = now
	switch e := e.(type) {
	case Started:
		b.began = now
		b.start()
	case Signalled:
		b.signalled(e)
	case Heard:
		b.ask(question{})
	case Answered:
		b.answered(e)
	case Rang:
		b.rang(e.Timer)
	case OOMKilled:
		b.oomKilled(false)
	case GateReached:
		b.gateReached(e.Place)
	case Ungated:
		b.gated = false
	case Drained:
		b.do(SetTimer{Gate, time.Second})
	case Delivered:
		b.delivered(e)
	case Progressed:
		b.progressed(e)
	case Relayed:
		if e.Signal == Warning {
			b.awaitReports()
		}
	case CommandFailed:
		b.commandFailed(e.Err)
	case StepEnded:
		b.stepEnded(e)
	case StepExposed:
		b.exposed = true
	case Interrupted:
		b.interrupted = &e
	case Ended:
		b.ended, b.status = true, e.Status
	case Cleared:
		b.cleared(e)
	case Inspected:
		b.inspected(e)
	case Requeued:
		b.requeued(e.Err)
	}
	b.advance()
	out := b.flush()
	return b, out
}

func (b *Batch) start() {
	if b.past.Finished {
		b.say(record.Started, b.past.LastCause, fmt.Sprintf(
			"attempt %d: the last one had finished with status %d, so the script is not run again", b.past.Attempt, b.past.Status))
		b.exit(proc.Status{Code: b.past.Status})
		return
	}
	if b.past.Attempt > 1 {
		b.say(record.Started, b.past.LastCause, fmt.Sprintf("attempt %d: the last one ended because %s", b.past.Attempt, b.past.LastCause.Phrase()))
	}
	b.do(Launch{Listen: b.plan.Acts() && b.plan.OnPreempt == settings.Checkpoint})
	if b.watchesLimit() && !b.plan.Job.OurWarning { // the user's --signal has Slurm's only slot
		b.ask(question{})
	}
}

func (b *Batch) signalled(e Signalled) {
	switch {
	case e.Signal == syscall.SIGTERM && b.final:
	case e.Signal == syscall.SIGTERM && b.plan.Acts():
		b.ask(question{term: true, termToEveryone: e.Everyone})
	case e.Signal == Warning && b.plan.Job.OurWarning:
		b.ask(question{warning: true})
	case e.Signal == StepOOM:
		b.oomKilled(true)
	case e.Signal == StepHeard:
		b.ask(question{})
	case e.Signal == StepTold:
		b.stepTold()
	default:
		b.forward(e)
		if e.Signal == syscall.SIGTERM {
			b.say(record.Noted, "", "TERM passed on to the script; with guard=on its programs would be told too if the job is ending")
		}
		// With send_user_signal, a grace time starts with the user's signal.
		if e.Signal == b.plan.Job.OwnSignal && b.plan.Acts() && b.plan.OnPreempt == settings.Checkpoint {
			b.ask(question{})
		}
	}
}

func (b *Batch) forward(e Signalled) {
	b.warned = b.warned || e.Signal == b.plan.Job.OwnSignal
	b.do(Forward{e.Signal, e.Everyone})
}

func (b *Batch) ask(q question) {
	q.asked = true
	if !b.pending.asked {
		b.pending = q
		b.do(Ask{})
		return
	}
	b.next = question{true, b.next.term || q.term, b.next.termToEveryone || q.termToEveryone, b.next.warning || q.warning}
}

func (b *Batch) answered(e Answered) {
	q, next := b.pending, b.next
	b.pending, b.next = question{}, question{}
	// On a node that Slurm has given up on, we may outlive our attempt and see the next one run.
	if e.Status.Restarts >= b.past.Attempt && e.Status.Start.After(b.began) {
		e.Status.Running = false
	}
	switch {
	case b.final:
	case e.Err == nil && !e.Status.Running && (q.term || b.phase == concluding):
		b.stop(e.Status, q.termToEveryone)
	case q.term:
		// Without an answer it may be anyone's TERM, and only the final one may start the clock.
		b.doubt = e.Err != nil
		b.forward(Signalled{syscall.SIGTERM, q.termToEveryone})
	}
	if b.final {
		return
	}
	if next.asked {
		b.ask(next)
	}
	if e.Err == nil && inGrace(e.Status) && b.grace.IsZero() {
		b.beginGrace(e.Status, q.warning)
	}
	switch {
	case b.phase == concluding:
		b.decide(e.Err)
	case e.Err != nil:
		b.unanswered(q)
	case e.Status.Running:
		b.watchLimit(e.Status)
	}
}

// stop begins the end that Slurm has ordered.
func (b *Batch) stop(s slurm.Status, toEveryone bool) {
	requeued := s.Restarts >= b.past.Attempt
	b.final, b.fate.returning = true, requeued
	cause := record.Cancel
	switch {
	case s.TimedOut:
		cause = record.Timeout
	case !s.Preempted.IsZero() && (requeued || !s.Preempted.Equal(b.grace)): // only the grace's end resets it
		cause = record.Preemption
	case requeued:
		cause = record.Requeue
	}
	if !b.fate.announced || !requeued {
		b.say(record.Stopped, cause, "the job is ending because "+cause.Phrase())
	}
	if b.phase == concluding {
		if !b.fate.inFlight { // an update may follow the requeue
			b.leave()
		}
		return
	}
	reach := Nobody
	if toEveryone && b.plan.Site.SignalsAll {
		reach = Everybody
	}
	b.do(Teardown{Timeout: b.stopTimeout(false, requeued), Reach: reach})
}

func (b *Batch) rang(timer Timer) {
	switch timer {
	case Clock:
		if !b.final {
			b.ask(question{})
		}
	case Reports:
		b.reportsDue()
	case Gate:
		b.gateDue()
	default: // a task's
	}
}

// advance moves on once the script has ended and nothing is left to wait for.
func (b *Batch) advance() {
	if b.save.over() && !b.save.thawed {
		b.save.thawed = true
		b.do(Thaw{Stop: true})
	}
	if b.phase != running || !b.ended {
		return
	}
	if b.oom.killed && !b.oom.handled {
		b.abort(Place{})
	}
	switch {
	case !b.plan.Acts(): // the daemons of a step end with their keeper
		b.exit(b.status)
	case b.final:
		b.phase = clearing
	case b.pending.term || b.next.term || b.save.holds() && !b.oom.killed:
	case b.doubt || b.oom.killed:
		b.phase = clearing
		b.do(Teardown{Timeout: b.stopTimeout(b.oom.killed, false)})
	default:
		b.phase = clearing
		b.do(Clear{b.stopTimeout(false, b.save.saved())})
	}
}

// GateRaised reports whether the prelude must ask before each command.
func (b Batch) GateRaised() bool {
	return b.gated && (b.final || b.oom.killed || b.launch.lost || b.save.cause != "")
}

// Verdict says with what status the script must stop, or 0 to go on. With hold it must wait.
// dash cannot tell when it is in the user's trap, so there that trap decides.
func (b Batch) Verdict(dash bool) (status int, hold bool) {
	switch {
	case b.oom.killed:
		return ExitOOM, false
	case b.launch.lost:
		return ExitSaved, false
	case b.interrupted != nil && (!dash || !b.interrupted.Trap):
		return ExitTerminated, false
	case dash && b.save.trap:
		return 0, false
	case b.save.holds() && !b.final:
		return 0, true
	case b.save.saved() || b.save.holds():
		return ExitSaved, false
	}
	return 0, false
}

func (b *Batch) exit(status proc.Status) {
	b.phase = done
	b.do(Exit{status})
}
