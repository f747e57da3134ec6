package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// surviveTime is how long a task has to die of a TERM before its meaning is worth a request.
const surviveTime = 200 * time.Millisecond

// termState follows a TERM until its meaning is known. It may be the final one, the start of a
// grace time, or the user's own.
type termState string

const (
	noTerm  termState = "None"
	passed  termState = "Passed" // the task has had it, and may yet die of it
	asking  termState = "Asking"
	backoff termState = "Backoff" // the controller gave no answer
)

var termStates = machine[termState]{
	{noTerm, []termState{passed, asking}},
	{passed, []termState{asking}},
	{asking, []termState{noTerm, backoff}},
	{backoff, []termState{asking}},
}

type term struct {
	state termState
	since time.Time
	reach Reach
	// repeated means that another came after the question, and needs an answer of its own.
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
		t.term.reach = Everybody
	case t.plan.OnPreempt == settings.Stop:
		t.term.reach = TopOnly
		t.forward(syscall.SIGTERM)
	default:
		termStates.move(&t.term.state, asking)
		t.do(Ask{})
		return
	}
	termStates.move(&t.term.state, passed)
	t.do(SetTimer{Survive, surviveTime})
}

func (t *Task) ask() {
	if t.term.state == passed || t.term.state == backoff && !t.isStopping() {
		termStates.move(&t.term.state, asking)
		t.do(Ask{})
	}
}

func (t *Task) answered(e Answered) {
	// A controller that preempts is often busy. If this is the end, half the time is still left.
	if e.Err != nil && t.term.reach == Nobody && !t.isStopping() && t.now.Sub(t.term.since)+time.Second+job.AskTimeout <= t.plan.Site.KillWait/2 {
		termStates.move(&t.term.state, backoff)
		t.do(SetTimer{Retry, time.Second})
		return
	}
	termStates.move(&t.term.state, noTerm)
	switch grace := e.Err == nil && inGrace(e.Info); {
	case t.isStopping():
	case e.Err == nil && !e.Info.Running:
		t.stop(t.slurmsTeardown(t.term.reach))
	case t.term.reach != Nobody:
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
	return is(t.save.state, told, unreported) || t.grace&termHeld == 0 && !t.term.isFallback(info) && t.began.Before(info.Preempted.Add(2*time.Second))
}

func (t *Task) beginGrace(info job.Info) {
	first := t.grace&termHeld == 0
	t.grace |= termHeld
	switch {
	case t.plan.OnPreempt == settings.Continue && first:
		t.do(Say{record.Event{Kind: record.Preempted, Text: graceLeft(info, t.now) + "; the step runs on through it on " + t.where.Node}, "grace"})
	case t.plan.OnPreempt == settings.Checkpoint && t.plan.Supervised():
		// The batch guard gives the order, once it has raised the script's gate.
		t.do(SetTimer{Order, reportTime})
	case t.plan.OnPreempt == settings.Checkpoint:
		t.deliver()
	}
}
