package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/settings"
)

// surviveTime is how long a task has to die of a TERM before its meaning is worth a request.
const surviveTime = 200 * time.Millisecond

// termState follows a TERM until its meaning is known. It may be the final one, the start of a
// grace time, or the user's own.
type termState uint8

const (
	noTerm termState = iota
	passed           // the task has had it, and may yet die of it
	querying
	backoff // the controller gave no answer
)

type term struct {
	state termState
	since time.Time
	reach action.Reach
	// repeated means that another came after the query, and needs an answer of its own.
	repeated bool
	// tried is when the last request to save before it found no program, if one did.
	tried time.Time
}

// isFallback reports whether the TERM is the batch guard's, after a request in this grace time.
func (t term) isFallback(info job.Info) bool { return !t.tried.Before(info.Preempted) }

// graceState is what a task has had of a grace time.
type graceState uint8

const (
	termHeld   graceState = 1 << iota // Slurm's TERM at its start was kept from the task
	termPassed                        // the task has had the TERM on which a checkpoint falls back
)

func (t *Task) terminated() {
	switch {
	case t.isStopping(): // Slurm sends the final one twice, and a second may cut a save short
		return
	case t.term.state != noTerm:
		t.term.repeated = t.term.state != passed
		return
	}
	t.term = term{state: noTerm, since: t.now}
	if t.plan.OnPreempt == settings.Checkpoint && t.save.state == tried {
		t.term.tried = t.save.delivered
	}
	switch {
	case t.plan.Site.SignalsAll:
		t.term.reach = action.Everybody
	case t.plan.OnPreempt == settings.Stop:
		t.term.reach = action.TopOnly
		t.forward(syscall.SIGTERM)
	default:
		t.term.state = querying
		t.do(action.Query{})
		return
	}
	t.term.state = passed
	t.setTimer(action.Survive, surviveTime)
}

func (t *Task) query() {
	if t.term.state == passed || t.term.state == backoff && !t.isStopping() {
		t.term.state = querying
		t.do(action.Query{})
	}
}

func (t *Task) answered(e event.Answered) {
	// A controller that preempts is often busy. If this is the end, half the time is still left.
	hasTime := t.now.Sub(t.term.since)+time.Second+job.QueryTimeout <= t.plan.Site.KillWait/2
	if e.Err != nil && t.term.reach == action.Nobody && !t.isStopping() && hasTime {
		t.term.state = backoff
		t.setTimer(action.Retry, time.Second)
		return
	}
	t.term.state = noTerm
	grace := e.Err == nil && e.Info.InGrace()
	switch {
	case t.isStopping():
	case e.Err == nil && !e.Info.Running:
		t.stop(t.slurmsTeardown(t.term.reach))
	case t.term.reach != action.Nobody:
	case grace && t.grace&termPassed != 0: // it is repeated after a lost reply, and would cut a save short
	case grace && t.holdsBack(e.Info):
		t.beginGrace(e.Info)
	default:
		if grace && t.term.isFallback(e.Info) {
			t.grace |= termPassed
		}
		t.forward(syscall.SIGTERM)
	}
	if t.term.repeated {
		t.terminated()
	}
}

// holdsBack reports whether a TERM in a grace time is kept from the task. Only Slurm's own is, and
// that is the first for a step which ran when the grace began.
func (t *Task) holdsBack(info job.Info) bool {
	ranBefore := t.began.Before(info.Preempted.Add(2 * time.Second))
	isSlurms := t.grace&termHeld == 0 && !t.term.isFallback(info) && ranBefore
	return isSlurms || is(t.save.state, asked, unreported)
}

func (t *Task) beginGrace(info job.Info) {
	first := t.grace&termHeld == 0
	t.grace |= termHeld
	switch {
	case t.plan.OnPreempt == settings.Continue && first:
		t.sayOnce("grace", t.preempted(info))
	case t.plan.OnPreempt == settings.Checkpoint && t.plan.Supervised():
		// The batch guard gives the order, once it has raised the script's gate.
		t.setTimer(action.Order, receiptTime)
	case t.plan.OnPreempt == settings.Checkpoint:
		t.deliver()
	}
}
