package lifecycle

import (
	"cmp"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// slurmState is what a batch guard knows of Slurm's intentions for its job.
type slurmState string

const (
	letsRun slurmState = "LetsRun"
	// inDoubt follows a TERM that was passed on because the controller did not say what it meant.
	inDoubt slurmState = "InDoubt"
	ending  slurmState = "Ending"
	// returning is ending, and the job is already back in the queue.
	returning slurmState = "Returning"
)

var slurmStates = machine[slurmState]{
	{letsRun, []slurmState{inDoubt, ending, returning}},
	{inDoubt, []slurmState{letsRun, ending, returning}},
}

func (s slurmState) isEnding() bool { return is(s, ending, returning) }

// reasons is a set of reasons to ask the controller about the job.
type reasons uint8

const (
	toKnow reasons = 1 << iota
	// forTerm is a TERM that waits to be passed on, and forGroupTerm one that our whole group got.
	forTerm
	forGroupTerm
	forWarning
	// forStep is the end of a step, which may have been the work of a grace time's TERM.
	forStep
	// forPipes is the end of a step, which may have been the work of the final TERM.
	forPipes
)

// questions holds the reasons for the request that is under way, and for the next. An answer may
// be older than what happened while it was awaited, so that needs another.
type questions struct{ asked, next reasons }

func (q questions) any(r reasons) bool { return (q.asked|q.next)&r != 0 }

func (b *Batch) ask(r reasons) {
	if b.asking.asked != 0 {
		b.asking.next |= r
		return
	}
	b.asking.asked = r
	b.do(Ask{Headway: r&toKnow != 0 && b.plan.OnTimeout == settings.Requeue && (b.phase == deciding || b.save.state != noSave)})
}

func (b *Batch) answered(e Answered) {
	asked, next := b.asking.asked, b.asking.next
	term, toGroup := asked&forTerm != 0, asked&forGroupTerm != 0
	b.asking, b.headway = questions{}, cmp.Or(e.Headway, b.headway)
	// On a node that Slurm has given up on, we may outlive our attempt and see the next one run.
	if e.Info.Restarts >= b.past.Attempt && e.Info.Start.After(b.began) {
		e.Info.Running = false
	}
	switch {
	case b.slurm.isEnding():
		return
	case e.Err == nil && !e.Info.Running && (term || b.phase == deciding):
		reach := Nobody
		if toGroup && b.plan.Site.SignalsAll {
			reach = Everybody
		}
		b.slurmEnds(e, reach)
		return
	case e.Err == nil && !e.Info.Running && b.slurm == inDoubt && !b.isLeaving(): // that TERM was the final one
		b.slurmEnds(e, TopOnly)
		return
	case term && e.Err != nil: // it may be anyone's TERM, and only the final one may start the clock
		slurmStates.move(&b.slurm, inDoubt)
		b.do(ReleasePipes{})
		b.forward(syscall.SIGTERM, toGroup)
	case term:
		b.do(ReleasePipes{})
		b.forward(syscall.SIGTERM, toGroup)
	case asked&forPipes != 0 && next&(forTerm|forPipes) == 0 && (e.Err != nil || e.Info.Running):
		b.do(ReleasePipes{})
	}
	if e.Err == nil && e.Info.Running {
		slurmStates.move(&b.slurm, letsRun)
	}
	if next != 0 {
		b.ask(next)
	}
	if is(b.phase, checking, done) {
		return
	}
	if e.Err == nil && inGrace(e.Info) && b.grace.IsZero() {
		b.beginGrace(e.Info, asked&forWarning != 0)
	}
	if asked&forStep != 0 {
		b.blameGrace()
	}
	switch {
	case b.phase == deciding:
		b.decide(e.Err)
	case e.Err != nil:
		b.unanswered(asked)
	case e.Info.Running:
		b.watchLimit(e.Info)
	}
}

// slurmEnds begins the end that Slurm has ordered.
func (b *Batch) slurmEnds(e Answered, reach Reach) {
	info := e.Info
	requeued, cause := info.Restarts >= b.past.Attempt, slurmsCause(info, b.past.Attempt, b.grace)
	if requeued {
		slurmStates.move(&b.slurm, returning)
	} else {
		slurmStates.move(&b.slurm, ending)
	}
	switch {
	case requeued && b.requeue.requests > 0:
	case cause == record.Requeue && b.plan.OnTimeout == settings.Requeue && b.save.cause == record.Timeout && b.save.state == saving:
		// Lightning does that itself. It counts as ours, or nothing would bound it.
		b.say(record.Requeued, record.Timeout, "the job has been requeued after it was asked to save ("+b.tally(record.Timeout)+")")
	default:
		b.do(Say{Event: stopEvent(cause, e.Silence)})
	}
	if b.phase == checking {
		phases.move(&b.phase, deciding)
		b.status = job.Status{Signal: syscall.SIGTERM}
	}
	if b.phase == deciding {
		b.leave()
		return
	}
	if b.phase == running {
		phases.move(&b.phase, stopping)
	}
	b.do(b.slurmsTeardown(reach))
}

// stopEvent reports Slurm's end of a job, whose log has been silent that long.
func stopEvent(cause record.Cause, silence time.Duration) record.Event {
	e := record.Event{Kind: record.Stopped, Cause: cause, Text: "the job is ending because " + cause.Phrase()}
	if cause == record.Timeout && silence >= 20*time.Second {
		e.Silence = int(silence / time.Second)
		e.Text += "; its log has been silent for " + settings.FormatDuration(silence.Truncate(time.Second))
	}
	return e
}

// slurmsCause says why Slurm is ending an attempt, whose grace time began then, if it had one.
func slurmsCause(info job.Info, attempt int, grace time.Time) record.Cause {
	switch requeued := info.Restarts >= attempt; {
	case info.TimedOut:
		return record.Timeout
	case !info.Preempted.IsZero() && (requeued || !info.Preempted.Equal(grace)): // only the grace's end resets it
		return record.Preemption
	case requeued:
		return record.Requeue
	}
	return record.Cancel
}

// EndEvent reports the end of an attempt. It has a cause if it is Slurm that ends it.
func EndEvent(status job.Status, info job.Info, attempt int) record.Event {
	e := record.Event{Kind: record.Ended, Status: status.Number()}
	if !info.Running {
		e.Cause = slurmsCause(info, attempt, time.Time{})
	}
	return e
}
